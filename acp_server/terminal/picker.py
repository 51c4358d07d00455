"""Choosing one of many by typing part of it: a session, a model or a mode."""

import shutil
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from prompt_toolkit.application import in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import BufferControl, HSplit, Layout, Window
from rich.text import Text

from acp_server.agent.door import sessions
from acp_server.agent.door.core import Engine
from acp_server.terminal import styles, widgets
from acp_server.terminal.styles import ACCENT, BOLD, DIM, line
from acp_server.text import ago, plural, shorten
from acp_server.workspace.roots import relative

MOST_SESSIONS, MOST_ROWS = 5000, 12
_ROWS_FOR_PREVIEW, _FIRST_BATCH = 16, 50


class Choice(NamedTuple):
    value: str
    name: str
    about: str = ""
    also: str = ""  # searched, but not shown
    preview: tuple[str, ...] = ()  # rows beneath the list, while it is selected
    files: tuple[str, ...] = ()  # searched, and shown beneath those


def menu_rows(choices: Sequence[Choice], selected: int, width: int, most: int) -> list[Text]:
    first = max(min(selected - most // 2, len(choices) - most), 0)
    shown = choices[first : first + most]
    longest = max((line(choice.name).cell_len for choice in choices[: max(200, first + most)]), default=0)
    column = min(longest, max(width * 3 // 5 - 2, 24)) if any(choice.about for choice in shown) else width
    rows = []
    for number, choice in enumerate(shown, first):
        style = f"{ACCENT} {BOLD}" if number == selected else ""
        name = styles.cut((choice.name, style), column, pad=bool(choice.about))
        about = (f"  {choice.about}", DIM) if choice.about and width - column > 12 else ""
        rows.append(styles.cut(line(("› " if style else "  ", style), name, about), width))
    return rows


async def pick(
    title: str,
    choices: Sequence[Choice],
    current: str = "",
    details: AsyncIterator[list[Choice]] | None = None,
) -> str | None:
    """None if the user backs out. `details` gives the same choices again, as more becomes known of them."""
    found = list(choices)
    selected = next((number for number, choice in enumerate(choices) if choice.value == current), 0)

    def search(buffer: Buffer) -> None:
        nonlocal found, selected
        found, selected = _matching(choices, buffer.text), 0

    async def fill_in() -> None:
        nonlocal choices, found, selected
        assert details
        async for choices in details:
            chosen = found[selected].value if found else ""
            found = _matching(choices, query.text)
            selected = next((number for number, one in enumerate(found) if one.value == chosen), 0)
            app.invalidate()

    def listing() -> list[Text]:
        columns, rows = shutil.get_terminal_size()
        preview = (
            [styles.cut((f"  {row}", DIM), columns - 1) for row in _preview(found[selected], query.text)]
            if found
            else []
        )
        preview = [Text(), *preview] if preview and rows > _ROWS_FOR_PREVIEW else []
        menu = menu_rows(found, selected, columns - 1, max(min(MOST_ROWS, rows - 6 - len(preview)), 1))
        hint = f"  {len(found)} of {len(choices)} · ↑↓ move · Enter choose · Esc cancel"
        rule = line(("─" * (columns - 1), DIM))
        return [
            rule,
            *(menu or [line(("  Nothing matches.", DIM))]),
            *preview,
            Text(),
            styles.cut((hint, DIM), columns - 1),
        ]

    keys = KeyBindings()

    @keys.add("up")
    @keys.add("c-p")
    @keys.add("down")
    @keys.add("c-n")
    def _move(event: KeyPressEvent) -> None:
        nonlocal selected
        selected = (selected + (-1 if event.key_sequence[0].key in ("up", "c-p") else 1)) % (len(found) or 1)

    @keys.add("enter")
    @keys.add("c-j")
    def _choose(event: KeyPressEvent) -> None:
        if found:
            event.app.exit(result=found[selected].value)

    @keys.add("escape", eager=widgets.key_came_alone)
    @keys.add("c-c")
    @keys.add("c-d")
    def _cancel(event: KeyPressEvent) -> None:
        event.app.exit()

    query = Buffer(multiline=False, on_text_changed=search)
    field = Window(
        BufferControl(query, input_processors=[widgets.placeholder(query, lambda: "Type to search")]),
        height=1,
        get_line_prefix=lambda *_: widgets.formatted([line(("❯ ", ACCENT))]),
    )
    parts = [widgets.rows(lambda: [Text(), line((title, BOLD))]), field, widgets.rows(listing), Window()]

    def begin() -> None:
        if details:
            app.create_background_task(fill_in())

    async with in_terminal():
        app = widgets.application(Layout(HSplit(parts), field), keys)
        return await app.run_async(pre_run=begin)


def _preview(choice: Choice, typed: str) -> list[str]:
    """The files that the search found come first, since the row is cut at the window's edge."""
    words = typed.casefold().split()
    files = sorted(choice.files, key=lambda name: not any(word in name.casefold() for word in words))
    return [*choice.preview, f"± {', '.join(files)}" if files else ""] if choice.preview else []


def _matching(choices: Sequence[Choice], typed: str) -> list[Choice]:
    words = typed.casefold().split()
    texts = (" ".join((one.value, one.name, one.about, one.also, *one.files)).casefold() for one in choices)
    return [one for one, text in zip(choices, texts, strict=True) if all(word in text for word in words)]


async def pick_session(engine: Engine, workspace: str) -> str | None:
    """This workspace's come first."""
    await sessions.archive_idle(engine)
    await sessions.latest(engine, None)  # raises if there are none
    rows = await sessions.recent(engine, MOST_SESSIONS)
    rows.sort(key=lambda row: row.workspace != workspace)
    choices = [_session_choice(engine, row, sessions.Footprint("", ())) for row in rows]

    async def details() -> AsyncIterator[list[Choice]]:
        """They are read from each session's log, so the list does not wait for them."""
        start, size = 0, _FIRST_BATCH
        while batch := rows[start : start + size]:
            known = await sessions.footprints_of(engine, batch)
            choices[start : start + size] = (_session_choice(engine, row, known[row.id]) for row in batch)
            yield choices
            start, size = start + size, size * 2

    return await pick("Resume a session", choices, details=details())


def _session_choice(engine: Engine, row: sessions.SessionRow, footprint: sessions.Footprint) -> Choice:
    activity = sessions.activity(engine, row)
    when = activity if activity != "idle" else "draft" if row.drafted else ago(row.updated_at)
    branch = f"{footprint.branch}  " if footprint.branch else ""
    about = f"{when:10}  {'editor' if row.source == 'acp' else 'terminal':8}  {branch}{styles.from_home(row.root)}"
    files = tuple(relative(path, row.root) for path in footprint.paths)
    facts = " · ".join(filter(None, (row.latest_id, plural(row.messages, "message"), footprint.branch)))
    preview = (f"● {shorten(row.preview, 300)}", facts)
    name = row.title or shorten(row.preview, 80) or row.latest_id
    return Choice(row.id, name, about, f"{row.latest_id} {row.preview}", preview, files)
