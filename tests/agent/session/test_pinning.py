"""A session belongs to its root, wherever and however it is opened."""

import pytest
from acp import RequestError

from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.model import call, say, stall
from tests.support.world import until


async def stored(model, editor, cwd=None):
    model.script("Hello.")
    session = await editor.new(cwd)
    await session.prompt("Hi")
    return session


async def folder_of(model, session):
    """Where this session's commands run."""
    model.script(call("shell", command="echo in=$(pwd -P)"), "Done.")
    await session.prompt("Where?")
    return model.last.results[0].partition("in=")[2].splitlines()[0]


async def listed(editor, cwd):
    return [session.session_id for session in await editor.sessions(cwd)]


@pytest.mark.parametrize("begun_by", ["link", "project"])
async def test_a_link_and_the_real_path_are_one_place(model, world, editor, begun_by):
    (world.folder / "link").symlink_to(world.root)
    session = await stored(model, editor, world.folder / begun_by)
    for name in ("link", "project"):
        assert await listed(editor, world.folder / name) == [session.id]
        await session.close()
        assert await folder_of(model, await editor.resume(session.id, world.folder / name)) == str(world.root)


async def test_opening_from_elsewhere_in_the_workspace_restores_the_root_and_says_so(model, world, launch):
    inner = world.write("packages/api/x", "").parent
    session = await stored(model, await launch(), inner)
    editor = await launch()
    assert await listed(editor, world.root) == [session.id]
    loaded = await editor.load(session.id, world.root)
    await loaded.shows(str(inner))
    assert await folder_of(model, loaded) == str(inner)


async def test_worktrees_and_folders_under_a_repository_at_home_are_their_own_workspaces(
    model, world, editor
):
    world.git("worktree", "add", "-q", tree := world.root / "trees/one")
    world.git("init", "-q", cwd=world.user)
    roots = [world.root, tree, *(world.write(world.user / name / "x", "").parent for name in "ab")]
    sessions = [await stored(model, editor, root) for root in roots]
    assert [await listed(editor, root) for root in roots] == [[session.id] for session in sessions]
    assert len(await listed(editor, None)) == 4


@pytest.mark.parametrize("way", ["load", "resume"])
async def test_another_workspace_is_refused_unless_it_pins_anew(model, world, launch, way):
    session, other = await stored(model, await launch()), world.repository("other")
    editor = await launch()
    with pytest.raises(RequestError, match=str(world.root)):
        await getattr(editor, way)(session.id, other)
    assert not editor.updates[session.id]

    moved = await getattr(editor, way)(session.id, other, repin=True)
    assert await folder_of(model, moved) == str(other)
    assert str(other) in model.requests[-2].text
    assert (await listed(editor, world.root), await listed(editor, other)) == ([], [session.id])
    assert await folder_of(model, session) == str(other)


async def test_pinning_anew_is_refused_mid_turn(model, world, launch):
    model.script(say("Working") + stall())
    session = await (await launch()).new()
    session.start("Go")
    await session.shows("Working")
    editor = await launch()
    with pytest.raises(RequestError, match="turn"):
        await editor.load(session.id, world.repository("other"), repin=True)
    assert await listed(editor, world.root) == [session.id]


async def test_pinning_anew_withdraws_a_parked_approval(model, world, launch):
    first, other = await launch(answer=HOLD), world.repository("other")
    model.script(call("shell", command="touch made"), "Moved.")
    session = await first.new()
    session.start("Go")
    await first.question()
    await first.quit()
    second = await launch()
    await (await second.load(session.id, other, repin=True)).prompt("Here now")
    assert not second.questions and not world.exists("made") and not (other / "made").exists()


async def test_a_renamed_root_is_named_and_nothing_runs_until_a_new_one_is_picked(model, world, launch):
    first = await launch()
    session = await stored(model, first)
    await first.quit()
    renamed = world.root.rename(world.folder / "renamed")
    editor = await launch(answer=HOLD)
    loaded = await editor.load(session.id, renamed)
    assert "Hello." in loaded.text

    running = loaded.start("Go")
    question = await editor.question()
    assert str(world.root) in str(question.call) and str(renamed) in str(question.call)
    question.answer(REJECT)
    await until(running.done)
    assert len(model.requests) == 1

    editor.answer = ALLOW
    assert await folder_of(model, loaded) == str(renamed)
    assert await listed(editor, renamed) == [session.id] and not world.root.exists()


async def test_a_root_that_goes_while_the_session_is_open_is_not_made_again(model, world, editor):
    session = await stored(model, editor)
    world.root.rename(world.folder / "renamed")
    with pytest.raises(RequestError, match=str(world.root)):
        await session.prompt("Write a file")
    assert len(model.requests) == 1 and not world.root.exists()
