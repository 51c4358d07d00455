"""Which parts of events are masked or sealed on their way into the store, and out of Baton."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from acp_server import events as ev
from acp_server.agent.session.state import State
from acp_server.events import Event
from acp_server.messages import Attachment, Image
from acp_server.plans import Approval, Create, Edit, Item, Replace, file_of
from acp_server.text import lines_of
from acp_server.workspace.secrets.guard import is_secret, runs_by_itself
from acp_server.workspace.secrets.masking import Secrets

T = TypeVar("T")
AnyItem = TypeVar("AnyItem", bound=Item)
# Names and signatures must stay exact, or calls, files and the provider's reasoning are not found again.
_EXACT = frozenset(
    (
        "id",
        "call",
        "path",
        "paths",
        "to",
        "dropped",
        "released",
        "unread",
        "root",
        "workspace",
        "cwd",
        "native",
        "base_url",
    )
)
_SPOKEN = (ev.Replied, ev.Said, ev.Thought, ev.Planned, ev.Compacted, ev.Decided, ev.Titled)


def with_texts(value: T, change: Callable[[str], str]) -> T:
    """`value` with every string in it changed; the same object if none was."""
    new: Any = value
    if isinstance(value, str):
        new = change(value)
    elif isinstance(value, tuple | list):
        parts = [with_texts(part, change) for part in value]
        if any(part is not old for part, old in zip(parts, value, strict=True)):
            new = type(value)(parts)
    elif isinstance(value, Struct) and not isinstance(value, Image):
        fields = ((name, getattr(value, name)) for name in value.__struct_fields__ if name not in _EXACT)
        changed = {name: part for name, old in fields if old and (part := with_texts(old, change)) is not old}
        new = replace(value, **changed) if changed else value
    result: T = new
    return result


def for_call(secrets: Secrets, state: State, call: str) -> Secrets:
    """The secrets to mask in a call's result.

    A person approved a guarded read or command knowing that it may show secrets.
    """
    for review in state.reviews.values():
        accepted = (decision := review.decisions.get(0)) and decision.verdict == "accepted"
        if (
            accepted
            and review.approval.guarded
            and call in review.approval.calls
            and not review.changes_files
        ):
            return secrets.only_keys()
    return secrets


def to_store(secrets: Secrets, state: State, event: Event) -> Event:
    """Prepare an event for the store.

    Plans are sealed, since they are carried out later; all else is masked for good.
    """
    match event:
        case ev.Proposed(approval):
            return replace(event, approval=_covered(approval, secrets.seal))
        case ev.Revised():  # never of a secret file
            comment = secrets.only_keys().mask(event.comment)
            return replace(event, item=_covered_item(event.item, secrets.seal, False), comment=comment)
        case ev.ToolEnded(result):
            return with_texts(event, for_call(secrets, state, result.call).mask)
        case ev.Output(call):
            return with_texts(event, for_call(secrets, state, call).mask)
        case ev.Queued(prompt) | ev.TurnStarted(prompt) | ev.Steered(prompt):
            typed = secrets.only_keys().mask
            blocks = (
                with_texts(b, secrets.mask if isinstance(b, Attachment) else typed) for b in prompt.content
            )
            return replace(event, prompt=replace(prompt, content=tuple(blocks)))
    # The user means what they type, and the model can only repeat what it was allowed to see.
    return with_texts(event, (secrets.only_keys() if isinstance(event, _SPOKEN) else secrets).mask)


def sealed(secrets: Secrets, events: Iterable[Event], texts: Mapping[str, str]) -> dict[str, str]:
    secret = set(secret_versions(events)) if texts else set()
    return {name: secrets.seal(text, name in secret) for name, text in texts.items()}


def from_store(secrets: Secrets, event: T) -> T:
    return with_texts(event, partial(secrets.unseal, strict=False))


def to_share(secrets: Secrets, event: Event) -> Event:
    """Mask an event for an export or the audit trail, including what the user allowed the model to see."""
    if isinstance(event, ev.Proposed):
        return replace(event, approval=_covered(from_store(secrets, event.approval), secrets.mask))
    if isinstance(event, ev.Revised):
        event = replace(event, item=_covered_item(from_store(secrets, event.item), secrets.mask, False))
    return with_texts(event, secrets.mask)


def to_review(secrets: Secrets, item: Item, masked_base: Sequence[str]) -> Item:
    """Mask an item for a review outside the editor.

    New values in a secret file stay visible, so that they can be judged.
    """
    if not isinstance(item, Edit):
        return with_texts(item, secrets.mask)
    old = tuple(masked_base[item.hunk.start : item.hunk.end])
    kept = dict(zip(item.hunk.old, old, strict=False))
    new = zip(item.hunk.new, lines_of(secrets.mask("".join(item.hunk.new))), strict=False)
    return replace(item, hunk=replace(item.hunk, old=old, new=tuple(kept.get(*line) for line in new)))


def is_secret_file(approval: Approval, item: Item) -> bool:
    """Whether the item's file is secret. If it was reached by a link called `.env`, only the approval shows that."""
    if not (path := file_of(item)):
        return False
    is_why_guarded = approval.guarded and len(set(map(file_of, approval.items))) == 1
    return is_secret(path) or (is_why_guarded and not runs_by_itself(path))


def secret_versions(events: Iterable[Event]) -> Iterator[str]:
    """The digests that these events give to versions of secret files."""
    for event in events:
        match event:
            case ev.ToolEnded():
                yield from (seen.digest for seen in event.seen if is_secret(seen.path))
            case ev.Begun(landing=ev.Landing() as landing) if is_secret(landing.path):
                yield from (landing.before, landing.after)
                yield from (stored.digest for stored in (landing.old, landing.new) if stored)
            case ev.Decided(version=ev.UserVersion() as version) if is_secret(version.path):
                yield from (version.before, version.proposed, version.after)
            case ev.Drafted(files=files, aside=aside):
                secret = (file for file in (*files, *aside) if is_secret(file.path))
                yield from (stored.digest for file in secret for stored in (file.base, file.new) if stored)
            case ev.Proposed(approval):
                for item in (item for item in approval.items if is_secret_file(approval, item)):
                    yield getattr(item, "base", "")
                    if isinstance(item, Replace):
                        yield from (stored.digest for stored in (item.before, item.after) if stored)


def _covered_item(item: AnyItem, cover: Callable[[str, bool], str], secret_file: bool) -> AnyItem:
    if isinstance(item, Edit):
        old, new = (cover("".join(lines), secret_file) for lines in (item.hunk.old, item.hunk.new))
        if (old, new) == ("".join(item.hunk.old), "".join(item.hunk.new)):
            return item
        return replace(item, hunk=replace(item.hunk, old=tuple(lines_of(old)), new=tuple(lines_of(new))))
    return with_texts(item, lambda text: cover(text, secret_file))


def _covered(approval: Approval, cover: Callable[[str, bool], str]) -> Approval:
    def covered(item: Item) -> Item:
        return _covered_item(item, cover, isinstance(item, Edit | Create) and is_secret_file(approval, item))

    rest = with_texts(replace(approval, items=(), calls=()), lambda text: cover(text, False))
    items = tuple(map(covered, approval.items))
    return replace(rest, items=items, calls=approval.calls)
