"""Noticing a remark such as "rest unchanged" where a model should have written the code."""

import re

from acp_server.errors import BatonError

_REMARK = r"(?:#|//|\{?/\*|<!--|--|;|%|\(|\[|<|\.\.\.|…)[\W_]*+([\w ,'()/-]{4,90}?)[\W_]*"
_CODE = (
    r"(?:code|file|content|implementation|logic|function|method|class|module|import|test|line|body|config\w*"
    r"|setting|field|propert|style|section|component|case|route|handler|script|document|text)\w*"
)
_REST = r"(?:(?:keep|leave|all|the) )*(?:rest|remainder|remaining|existing|previous|original|other|everything else)\b"
_SAME = (
    r"(?:(?:is|are|remains?|stays?|left) )?\(?(?:unchanged|untouched|unmodified|(?:the )?same(?: as before)?"
    r"|as before|as is|omitted(?: for brevity)?|(?:goes )?here)"
)
# Ordinary comments use these words too, so a whole remark must say nothing else.
_PLAIN = (
    rf"{_REST}(?: [\w'()]+){{0,5}} {_SAME}|{_CODE} (?!here|goes){_SAME}|(?:the )?rest of (?:the |your )?{_CODE}"
    r"|(?:[\w ]+ )?(?:omitted|truncated) for brevity"
)
_WITH_DOTS = rf"{_REST}(?: of)?(?: [\w']+){{0,3}} {_CODE}.*|{_SAME}|no changes?|unchanged {_CODE}"


def refuse_placeholder(before: str, after: str) -> None:
    """Refuse a change that takes text away and adds a remark such as "rest unchanged" in its place."""
    old, new = ({line.strip() for line in text.split("\n")} for text in (before, after))
    if old - new - {""} and (remarks := sorted(filter(_is_placeholder, new - old))):
        reason = f"{remarks[0]!r} looks like a placeholder, and would replace the real text"
        raise BatonError(
            "Nothing changed", reason, "write the text in full, or edit only the lines that change"
        )


def _is_placeholder(line: str) -> bool:
    if len(line) > 120 or not (found := re.fullmatch(_REMARK, line)):
        return False
    pattern = f"{_PLAIN}|{_WITH_DOTS}" if "..." in line or "…" in line else _PLAIN
    return bool(re.fullmatch(pattern, found[1], re.IGNORECASE))
