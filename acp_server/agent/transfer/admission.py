"""Importing a session from a file. Its history is kept as it is, and nothing in it is trusted.

What the history would allow, or where it would send the conversation, is overridden by later events.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import astuple, replace

from acp_server import events as ev
from acp_server.agent.context import roles
from acp_server.agent.draft.importing import without_masks
from acp_server.agent.session.fold import fold
from acp_server.agent.session.state import State
from acp_server.agent.tools import research
from acp_server.agent.transfer.bundle import Bundle
from acp_server.agent.transfer.sharing import shared
from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.providers import default_model
from acp_server.settings import Settings
from acp_server.store import log, sessions, transfer
from acp_server.store.transfer import Timed
from acp_server.workspace.roots import is_within, workspace_of

LONGEST_ID, MOST_TOKENS = 200, 2**40
_CONVERSATION = (ev.TurnStarted, ev.Steered, ev.Replied, ev.Compacted)
_LAXITY: tuple[ev.Mode, ...] = ("plan", "ask", "accept-edits", "draft", "auto")


class Admitted(NamedTuple):
    id: str
    outcome: Literal["imported", "updated", "present", "differs", "empty"]
    changes: tuple[str, ...] = ()  # what was overridden, for the user


def fault(bundle: Bundle) -> str:
    """Why this cannot be a session, or nothing."""
    events = [event for _, event in bundle.events]
    if not events or [e for e in events if isinstance(e, ev.Started)] != events[:1]:
        return "it must begin with its only `started` event"
    for name in (bundle.id, *(event.successor for event in events if isinstance(event, ev.Compacted))):
        if not (0 < len(name) <= LONGEST_ID and name.isprintable()) or name == "latest":
            return f"{name[:LONGEST_ID]!r} cannot be an id"
    counts = list(bundle.tokens)
    for event in events:
        if isinstance(event, ev.Started) and event.source not in ev.SOURCES:
            return f"there is no source {event.source[:50]!r}"
        if isinstance(event, ev.Started | ev.Moved) and "\0" in event.root + event.workspace:
            return "its folder is not a path"
        if usage := getattr(event, "usage", None) or getattr(event, "spent", None):
            counts += (count or 0 for count in astuple(usage))
    return "" if all(0 <= count < MOST_TOKENS for count in counts) else "its token counts are impossible"


def admit(db: sqlite3.Connection, bundle: Bundle, home: Path, settings: Settings) -> Admitted:
    """Store an imported session.

    One that exists here is only added to, and only if it has no newer events of its own.
    """
    if not any(isinstance(event, ev.TurnStarted | ev.Replied) for _, event in bundle.events):
        return Admitted(bundle.id, "empty")
    known = transfer.line_of(db, bundle.id)
    events = _news(db, known, bundle, home) if known else bundle.events
    if not events:
        return Admitted(bundle.id, "differs" if events is None else "present")
    session, now, own_model = known or bundle.id, time.time(), None
    with suppress(BatonError):
        own_model = default_model(home, settings)
    if own_model is None:  # the first prompt will take whatever the user sets up
        events = [(at, event) for at, event in events if not isinstance(event, ev.ModelSet)]
    # A time in the future would make it the `latest` session for ever.
    events = [(min(max(at, 1), now), without_masks(event, bundle.texts)) for at, event in events]
    transfer.replay(db, session, events)
    state = State()
    for entry in log.in_force(db, session):
        fold(state, entry.event)
    overrides = list(_overrides(state, home, settings, own_model))
    changes = tuple(why for _, why in overrides if why)
    notices = (ev.Notice(f"On import, {why}.", "warning") for why in changes)
    closing = [*(event for event, _ in overrides), *notices, ev.Imported()]
    log.append(db, session, closing, bundle.texts, at=events[-1][0])
    transfer.set_totals(db, session, bundle.tokens, bundle.pinned, bundle.archived)
    return Admitted(sessions.get(db, session).latest_id, "updated" if known else "imported", changes)


def _news(db: sqlite3.Connection, session: str, bundle: Bundle, home: Path) -> list[Timed] | None:
    """The events that the bundle has beyond the stored session; None if the two have diverged."""
    kinds = [str(kind.__struct_config__.tag) for kind in _CONVERSATION]
    ours = [entry.event for entry in log.history(db, session, kinds=kinds)]
    theirs = [(index, e) for index, (_, e) in enumerate(bundle.events) if isinstance(e, _CONVERSATION)]

    def differs(events: list[ev.Event]) -> bool:
        return any(_said(own) != _said(other) for own, (_, other) in zip(events, theirs, strict=False))

    if differs(ours):  # perhaps only by the secrets that its export masked
        _, masked, _ = shared(db, home, sessions.get(db, session))
        if differs([entry.event for entry in masked if isinstance(entry.event, _CONVERSATION)]):
            return None
    if len(theirs) <= len(ours):
        return []
    return None if sessions.get(db, session).in_turn else bundle.events[theirs[len(ours)][0] :]


def _said(event: ev.Event) -> object:
    return event.prompt.content if isinstance(event, ev.TurnStarted) else event


def _overrides(
    state: State, home: Path, settings: Settings, own_model: ModelRef | None
) -> Iterator[tuple[ev.Event, str]]:
    root, workspace = state.root, state.workspace
    if not os.path.isabs(root):  # as from another operating system; it must not mean "wherever I am run"
        root = workspace = str(home / "unknown-folder")
    elif os.path.isdir(root):
        root, workspace = os.path.realpath(root), workspace_of(root)
    elif not is_within(os.path.realpath(root), [workspace]):  # it would get another workspace's grants
        workspace = root
    if (root, workspace) != (state.root, state.workspace):
        yield ev.Moved(root, workspace), ""
    if state.directories:
        yield ev.DirectoriesSet(()), f"access to {', '.join(state.directories)} was taken away"
    if _LAXITY.index(state.mode) > _LAXITY.index(settings.agent.mode):
        yield ev.ModeSet(settings.agent.mode), f"the mode went from {state.mode} to {settings.agent.mode}"
    if (model := state.model) and own_model and not _same_server(model, own_model):
        where = f" at {model.base_url}" if model.base_url else ""
        yield ev.ModelSet(own_model), f"the model went from {model}{where} to your own, {own_model}"
    if state.role and (role := _trusted_role(state.role, home)) != state.role:
        yield ev.RoleSet(role), f"the role {role.name} lost what your own roles do not say or allow"


def _same_server(model: ModelRef, own: ModelRef) -> bool:
    # The embedded model's name says what to load, so there it must match too.
    return model == own or (model.provider != "local" and replace(model, name=own.name) == own)


def _trusted_role(role: ev.Role, home: Path) -> ev.Role:
    """An imported role, made safe.

    Its restrictions stay; its prompt and permissions come from the user's role of that name.
    """
    prompt = role.prompt if role.prompt == research.PROMPT else ""
    with suppress(BatonError):
        own = roles.load(home, role.name)
        prompt = own.prompt
        if (own.tools, own.commands, own.model) == (role.tools, role.commands, role.model):
            return replace(role, prompt=prompt)

    def asking(rules: tuple[tuple[str, ev.Rule], ...]) -> tuple[tuple[str, ev.Rule], ...]:
        return tuple((name, "deny" if rule == "deny" else "ask") for name, rule in rules)

    return replace(role, prompt=prompt, model="", tools=asking(role.tools), commands=asking(role.commands))
