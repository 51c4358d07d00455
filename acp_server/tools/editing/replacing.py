"""One replacement in a text: where it is plain what was meant, or an error that says what differs."""

from acp_server.errors import BatonError
from acp_server.tools.editing import quotation
from acp_server.tools.editing.placeholders import refuse_placeholder


def replaced(text: str, old: str, new: str, *, name: str, everywhere: bool = False) -> str:
    """`name` is the file's, for errors."""
    refuse_placeholder(old, new)
    if everywhere and old in text:
        return text.replace(old, new)
    found = quotation.places(text, old, new)
    if not found:
        raise BatonError(
            f"old_text was not found in {name}, so nothing changed.\n{quotation.difference(text, old)}"
        )
    if len(found) > 1:
        lines = ", ".join(str(quotation.line_number(text, place.start)) for place in found)
        advice = "or set replace_all" if old in text else "exactly as the file has them"
        raise BatonError(
            f"old_text matches more than once in {name} (lines {lines}), so nothing changed",
            next=f"include more of the lines around it, {advice}",
        )
    return landed(text, found[0], name)[0]


def landed(text: str, place: quotation.QuotedRange, name: str) -> tuple[str, int]:
    """The text with the change, and where the change ends in it."""
    try:
        start, end, new = quotation.replacement(text, place)
    except BatonError as error:
        raise BatonError(
            f"Nothing changed in {name}. The quotation fits line {quotation.line_number(text, place.start)}, "
            f"but {error.summary}. Quote whole lines exactly.\n{quotation.difference(text, place.old)}"
        ) from error
    return text[:start] + new + text[end:], start + len(new)
