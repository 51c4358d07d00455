"""A draft is offered when its turn ends, waits without holding it, and leaves hunk by hunk."""

from tests.cli.manage.seeding import ok, report
from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.drafts import BODY, BOTH, FIRST, LAST, READ, answer, offered, told, tree
from tests.support.model import Gate, call, fail, stall
from tests.support.steps import edit, read, shell, turn, write
from tests.support.world import until


async def test_edits_ask_nothing_and_one_review_comes_before_the_reply(launch, world):
    editor = await launch(answer=ALLOW)
    session, before = await editor.new(mode="draft"), tree(world.root)
    editor.answer = lambda _: ALLOW if tree(world.root) == before else REJECT
    assert (
        await turn(session, READ, FIRST, LAST, write("deep/c.py"), call("move_file", path="b.py", to="d.py"))
        == 1
    )
    assert [option.name for option in editor.questions[0].options] == ["Accept", "Keep as a draft", "Reject"]
    assert (world.read("a.py"), world.read("deep/c.py"), world.read("d.py")) == (BOTH, "new\n", "other = 1\n")
    assert not world.exists("b.py") and report(world, "approvals", "list") == []
    await session.prompt("/undo")
    assert tree(world.root) == before


async def test_every_file_tool_sees_the_draft(session, world):
    before = tree(world.root)
    await turn(
        session, READ, LAST, write("new/c.py", "last = 3\n"), read("b.py"), call("delete_file", path="b.py")
    )
    assert "last = 2" in await told(session, READ)
    assert "does not exist" in await told(session, read("b.py"))
    found = await told(session, call("grep", pattern="last|other"))
    assert "last = 2" in found and "new/c.py:1:last = 3" in found and "other" not in found
    assert tree(world.root) == before


async def test_an_accepted_hunk_leaves_for_the_file_and_a_rejected_one_for_good(session, world):
    await turn(session, READ, FIRST + LAST, write("c.py"))
    answer(world, "accept", 1)
    answer(world, "reject", 2, reason="it is a constant")
    assert world.read("a.py") == BODY.replace("first = 1", "first = 2")
    heard = await told(session, READ)
    assert (
        "it is a constant" in heard
        and "+last = 2" in heard
        and "\tlast = 1" in heard
        and "\tfirst = 2" in heard
    )
    assert [item["plan"]["type"] for item in offered(world)["items"]] == ["create"]


async def test_the_next_prompt_goes_on_from_it_and_only_a_change_is_offered_anew(session, world):
    await turn(session, READ, LAST)
    first = offered(world)["id"]
    assert await turn(session, READ) == 0 and offered(world)["id"] == first
    assert await turn(session, edit("a.py", "last = 2", "last = 3")) == 1
    assert offered(world)["id"] != first
    await session.prompt("/accept")
    assert world.read("a.py") == BODY.replace("last = 1", "last = 3")


async def test_a_hunk_can_be_answered_while_the_agent_goes_on(session, model, world):
    await turn(session, READ, FIRST + LAST)
    model.script(edit("a.py", "first = 2", "first = 3"), (gate := Gate()) + READ, "Done.")
    running = session.start("More.")
    await until(lambda: gate.reached)
    await world.arun("approvals", "accept", offered(world)["id"], "--hunk", 1)
    await world.arun("approvals", "reject", offered(world)["id"])
    assert world.read("a.py") == BODY.replace("first = 1", "first = 2")
    gate.open()
    await running
    await session.prompt("/accept")
    assert world.read("a.py") == BODY.replace("first = 1", "first = 3")


async def test_the_users_text_wins_and_the_model_is_told(session, world):
    await turn(session, READ, FIRST + LAST)
    mine = "# mine\n" + BODY.replace("last = 1", "last = 99")
    world.write("a.py", mine)
    heard = await told(session, READ)
    assert (
        "\t# mine" in heard
        and "\tfirst = 2" in heard
        and "Their text stays" in heard
        and "+last = 2" in heard
    )
    assert "is set aside" in session.notices
    await session.prompt("/accept")
    assert world.read("a.py") == mine.replace("first = 1", "first = 2")


async def test_unsaved_typing_is_beneath_the_draft_and_is_never_saved(launch, world):
    path = str(world.path("a.py"))
    editor = await launch(answer=REJECT, buffers={path: "# typed\n" + BODY}, saves=False)
    session = await editor.new(mode="draft")
    await turn(session, READ, LAST)
    editor.buffers[path] = "# more\n" + editor.buffers[path]
    assert "# more\n# typed\n" in await told(session, shell("cat a.py"))
    await session.prompt("/accept")
    assert editor.buffers[path] == "# more\n# typed\n" + BODY.replace("last = 1", "last = 2")
    assert world.read("a.py") == BODY


async def test_it_is_offered_however_the_turn_ends(launch, model, world):
    editor = await launch(answer=HOLD)
    session = await editor.new(mode="draft")
    model.script(READ, FIRST, gate := stall())
    running = session.start("Go.")
    await until(lambda: gate.reached)
    await session.cancel()
    assert (await running).stop == "cancelled" and len(offered(world)["items"]) == 1
    model.script(LAST, fail(400))
    failing = session.start("Go on.")
    await until(failing.done)
    assert failing.exception() and len(offered(world)["items"]) == 2


async def test_it_survives_a_kill_and_compaction(launch, model, world):
    editor = await launch(answer=REJECT)
    session = await editor.new(mode="draft")
    model.script(READ, FIRST, shell("echo new > c.py"), gate := stall())
    session.start("Go.")
    await until(lambda: gate.reached)
    await editor.kill()
    assert report(world, "sessions", "list")[0]["draft_files"] == 2
    session = await (await launch(answer=REJECT)).load(session.id)
    await turn(session)
    await turn(session)
    await session.prompt("/compress")
    await session.editor.kill()
    session = await (await launch(answer=REJECT)).load(session.id)
    assert "first = 2" in await told(session, shell("head -1 a.py; cat c.py"))
    await session.prompt("/accept")
    assert world.read("c.py") == "new\n" and "first = 2" in world.read("a.py")


async def test_fork_copies_it_and_rewind_takes_it_back(session, world):
    await turn(session, READ, FIRST)
    await turn(session, LAST)
    assert "A draft is waiting" in (await session.prompt("/undo")).text
    await session.prompt("/rewind 2")
    diff = (await session.prompt("/diff")).text
    assert "+first = 2" in diff and "+last" not in diff
    await session.prompt("/fork")
    await turn(session, READ, LAST)
    assert sorted(len(one["items"]) for one in report(world, "approvals", "list")) == [1, 2]
    await session.prompt("/accept")
    assert world.read("a.py") == BOTH


async def test_a_forks_draft_can_be_accepted_at_once(session, world):
    await turn(session, READ, FIRST + LAST)
    await session.prompt("/fork")
    await session.prompt("/accept")
    assert world.read("a.py") == BOTH


async def test_it_is_exported_imported_and_deleted_with_its_session(session, launch, world):
    await turn(session, READ, FIRST, shell("printf '\\0\\377' > x.bin; mkdir build; echo o > build/o"))
    exported = ok(world.run("sessions", "export", "--format", "jsonl", session.id))
    await session.close()
    ok(world.run("sessions", "delete", "--yes", session.id))
    assert not list((world.home / "drafts").rglob("o"))
    ok(world.run("sessions", "import", "-", stdin=exported))
    again = await (await launch()).load(session.id)
    await until(lambda: report(world, "approvals", "list"))
    await again.prompt("/accept")
    assert "first = 2" in world.read("a.py") and world.path("x.bin").read_bytes() == b"\0\xff"


async def test_an_imported_draft_cannot_name_a_path_outside_the_root(session, launch, world):
    await turn(session, write("c.py"))
    exported = ok(world.run("sessions", "export", "--format", "jsonl", session.id))
    await session.close()
    ok(world.run("sessions", "delete", "--yes", session.id))
    ok(world.run("sessions", "import", "-", stdin=exported.replace('"path":"c.py"', '"path":"../c.py"')))
    await turn(await (await launch()).load(session.id), shell("true"))
    assert not (world.folder / "c.py").exists()


async def test_it_follows_a_renamed_root(session, launch, world):
    await turn(session, READ, LAST)
    renamed = world.root.rename(world.folder / "renamed")
    again = await (await launch()).load(session.id, renamed, repin=True)
    await again.prompt("/accept")
    assert "last = 2" in (renamed / "a.py").read_text() and not world.root.exists()


async def test_git_and_other_folders_are_not_drafted(session, world):
    outside = world.write(world.folder / "notes.txt", "")
    assert "read-only" in await told(session, write(".git/hooks/pre-commit"))
    session.editor.answer = lambda question: ALLOW if "notes.txt" in question.call["title"] else REJECT
    await turn(session, write("c.py") + write(outside))
    assert outside.read_text() == "new\n" and not world.exists("c.py")


async def test_without_an_overlay_it_is_reviewed_before_a_command(launch, world, no_overlay):
    editor = await launch(env=no_overlay)
    session = await editor.new(mode="draft")
    assert "last = 2" in await told(session, READ, FIRST, LAST, shell("sh -c 'tail -n1 a.py'"))
    assert [question.call["kind"] for question in editor.questions] == ["edit", "execute"]
    editor.answer = REJECT
    heard = await told(session, edit("a.py", "last = 2", "last = 3"), shell("git diff"))
    assert "Not run" in heard and world.read("a.py") == BOTH and len(offered(world)["items"]) == 1


async def test_a_review_before_a_command_is_parked_like_any_approval(launch, model, world, no_overlay):
    editor = await launch(answer=HOLD, env=no_overlay)
    session = await editor.new(mode="draft")
    model.script(READ, LAST, shell("sh -c 'tail -n1 a.py'"), lambda request: request.results[0])
    session.start("Go.")
    await editor.question()
    await editor.kill()
    answer(world, "accept")
    await (await (await launch(env=no_overlay)).load(session.id)).shows("last = 2")
