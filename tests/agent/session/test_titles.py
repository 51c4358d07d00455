"""Titles: written once in the background, clean, unique, and never over the user's."""

import pytest
from acp import RequestError

from tests.support.model import TITLE, Gate, fail, say
from tests.support.world import until


async def prompted(model, editor):
    model.otherwise = "Hello."
    session = await editor.new()
    await session.prompt("Hi")
    return session


async def rename(session, title):
    return (await session.editor.sdk.set_session_title(session_id=session.id, title=title)).title


async def test_a_title_is_written_once_and_delays_no_turn(model, world, launch):
    world.configure('[model]\nauxiliary = "small"')
    gate = Gate()
    model.aside(gate + say('"Fix the flaky parser test."'))
    session = await prompted(model, await launch())
    await session.prompt("More")
    gate.open()
    assert (await session.latest("session_info_update"))["title"] == "Fix the flaky parser test"
    await session.prompt("Yet more")
    assert [request.model for request in model.asides] == ["small"]
    assert [found.title for found in await session.editor.sessions()] == ["Fix the flaky parser test"]


async def test_a_late_title_does_not_replace_the_users(model, editor):
    gate = Gate()
    model.aside(gate + say("From the model"))
    session = await prompted(model, editor)
    await until(lambda: gate.reached)
    await rename(session, "Mine")
    gate.open()
    await (await prompted(model, editor)).latest("session_info_update")  # a later title has been and gone
    assert [found.title for found in await editor.sessions()] == [TITLE, "Mine"]


async def test_a_clash_is_numbered_unless_it_was_typed(model, editor):
    titles = []
    for _ in range(2):
        session = await prompted(model, editor)
        titles.append((await session.latest("session_info_update"))["title"])
    assert titles == [TITLE, f"{TITLE} (2)"]
    with pytest.raises(RequestError, match="taken"):
        await rename(session, TITLE)


async def test_titles_are_cleaned_and_emoji_and_cjk_stay_whole(model, editor):
    session = await prompted(model, editor)
    family = "👩\u200d👩\u200d👧"
    assert await rename(session, f" a\u200b\u202eb\x07\n日本語 {family} ") == f"ab 日本語 {family}"
    for title in ("x" * 101, "\u200b "):
        with pytest.raises(RequestError, match="100"):
            await rename(session, title)


async def test_a_title_that_fails_troubles_nobody(model, editor):
    model.aside(fail(400, "no titles today"))
    session = await prompted(model, editor)
    await until(lambda: model.asides)
    assert (await session.prompt("More")).stop == "end_turn" and not session.notices
    assert [found.title for found in await editor.sessions()] == ["Hi"]
