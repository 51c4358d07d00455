"""What asks, what a question holds, and what each answer allows."""

import pytest

from tests.support.acp import ALLOW, ALWAYS, DISMISS, FAIL, HOLD, REJECT
from tests.support.model import call
from tests.support.world import until


def shell(command):
    return call("shell", command=command)


def write(path, content="new\n"):
    return call("write_file", path=str(path), content=content)


def read(path):
    return call("read_file", path=str(path))


async def asks(model, session, *steps):
    """Whether a turn with these steps put a question."""
    before = len(session.editor.questions)
    model.script(*steps, "Done.")
    await session.prompt("Go")
    return len(session.editor.questions) > before


async def test_a_question_carries_its_diff_and_silence_is_no_refusal(model, world, launch):
    editor = await launch(answer=HOLD)
    session = await editor.new()
    model.script(write("a.txt"), "Done.", marker="Write")
    running = session.start("Write it")
    question = await editor.question()
    assert [diff["newText"] for diff in question.diffs] == ["new\n"]
    assert {ALLOW, ALWAYS, REJECT} <= set(question.kinds)

    model.script("Elsewhere.", marker="Meanwhile")
    await (await editor.new()).prompt("Meanwhile")
    assert [(c["toolCallId"], c["status"]) for c in session.calls] == [
        (question.call["toolCallId"], "pending")
    ]
    assert len(model.requests) == 2 and not world.exists("a.txt")

    question.answer(ALLOW)
    assert (await running).calls[0]["status"] == "completed" and world.read("a.txt") == "new\n"


async def test_a_rejection_changes_nothing_and_its_reason_reaches_the_model(model, world, launch):
    editor = await launch(answer=HOLD)
    model.script(write("a.txt"), "Understood.")
    session = await editor.new()
    running = session.start("Write it")
    await editor.question()
    await session.prompt("/reject use tabs instead")
    turn = await running
    assert (turn.stop, turn.calls[0]["status"]) == ("end_turn", "failed") and not world.exists("a.txt")
    assert "use tabs instead" in model.last.results[0]


@pytest.mark.parametrize("choice", [DISMISS, FAIL, "no-such-option"])
async def test_a_dismissed_or_failed_dialog_decides_nothing(model, world, launch, choice):
    first = await launch(answer=choice)
    model.script(write("a.txt"), "Done.")
    session = await first.new()
    session.start("Write it")
    await first.question()

    second = await launch(answer=HOLD)
    follower = await second.load(session.id)
    question = await second.question()
    assert len(model.requests) == 1 and not world.exists("a.txt")
    question.answer(ALLOW)
    await follower.shows("Done.")
    assert world.read("a.txt") == "new\n"


async def test_always_on_an_edit_allows_edits_and_no_command(model, world, launch):
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    assert await asks(model, session, write("a.txt"))
    editor.answer = REJECT
    assert not await asks(model, session, write("b.txt"))
    assert await asks(model, session, shell("touch c"))
    assert await asks(model, session, write(".git/hooks/pre-commit"))
    assert world.exists("b.txt") and not world.exists("c")


async def test_always_on_a_command_covers_its_parsed_prefix_only(model, world, launch):
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    assert await asks(model, session, shell("mkdir a"))
    editor.answer = REJECT
    assert not await asks(model, session, shell("mkdir z"))
    others = [
        *("mkdirs", "mkdir b && touch c", "mkdir $(rm x)", "mkdir b > f", "mkdir b; touch c", "mkdir `rm x`"),
        *("mkdir b\ntouch c", "mkdir b | tee f", "mkdir b & touch c", "PATH=. mkdir b", "./mkdir b"),
        *('mkdir "$(rm x)"', "mkdir <(rm x)", "mkdir 'b"),
    ]
    assert [command for command in others if not await asks(model, session, shell(command))] == []
    assert sorted(path.name for path in world.root.iterdir()) == [".git", "a", "z"]


async def test_a_grant_outlives_its_process_and_stays_in_its_workspace(model, world, launch):
    first = await launch(answer=ALWAYS)
    assert await asks(model, await first.new(), shell("mkdir a"))
    await first.quit()
    second = await launch(answer=REJECT)
    assert not await asks(model, await second.new(), shell("mkdir b"))
    assert await asks(model, await second.new(world.repository("other")), shell("mkdir b"))


async def test_after_a_rejected_edit_every_command_of_that_turn_asks(model, world, launch):
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    await asks(model, session, shell("touch first"))
    editor.answer = REJECT
    await asks(model, session, write("a.txt"), shell("touch a.txt"), shell("ls"))
    assert len(editor.questions) == 4 and not world.exists("a.txt")
    assert not await asks(model, session, shell("touch next-turn"))


@pytest.mark.parametrize(
    ("mode", "questions", "made"), [("ask", 2, ["a", "b"]), ("accept-edits", 1, ["a", "b"]), ("plan", 0, [])]
)
async def test_what_each_mode_asks_applies_and_refuses(model, world, editor, mode, questions, made):
    await asks(model, await editor.new(mode=mode), write("a"), shell("touch b"))
    assert len(editor.questions) == questions
    assert [name for name in "ab" if world.exists(name)] == made


@pytest.mark.parametrize("mode", ["ask", "plan"])
async def test_vetted_commands_run_unasked(model, world, editor, mode):
    world.write("visible.txt", "")
    steps = shell("ls"), shell("git status"), shell("git diff"), shell("git log")
    assert not await asks(model, await editor.new(mode=mode), *steps)
    listed, status, _, log = model.last.all_results
    assert "visible.txt" in listed and "visible.txt" in status and "Start" in log


async def test_vetted_commands_ask_when_their_words_would_do_more(model, world, launch):
    session = await (await launch(answer=REJECT)).new()
    commands = [
        *("git diff --output=made", "git log --output made", "git diff --ext-diff", "ls > made"),
        *("git -c core.fsmonitor='touch made' status", "ls $(touch made)", f"ls {world.user}", "ls .."),
        f"git diff --no-index {world.user}/.gitconfig /dev/null",
    ]
    assert [command for command in commands if not await asks(model, session, shell(command))] == []


@pytest.mark.parametrize(
    "setting", ["core.fsmonitor", "diff.external", "diff.mine.textconv", "filter.mine.clean", "core.pager"]
)
async def test_a_repositorys_config_cannot_make_a_vetted_command_run_anything(model, world, launch, setting):
    world.write("a.txt", "one\n")
    world.commit()
    world.write("a.txt", "two\n")
    world.write(".gitattributes", "*.txt diff=mine filter=mine\n")
    world.git("config", setting, f"touch {world.root}/ran; cat")
    session = await (await launch(answer=REJECT)).new()
    await asks(model, session, shell("git status"), shell("git diff"), shell("git log -p"))
    assert not world.exists("ran")


async def test_leaving_the_root_asks_in_a_permissive_mode(model, world, launch):
    outside = world.write(world.folder / "project-next-door/notes.txt", "private words\n")
    world.path("link").symlink_to(outside.parent)
    editor = await launch(answer=REJECT)
    session = await editor.new(mode="accept-edits")
    steps = [
        *(read(path) for path in (outside, "../project-next-door/notes.txt", "link/notes.txt")),
        *(write(path) for path in (outside.with_name("new"), "link/new")),
        call("grep", pattern="private", path=str(outside.parent)),
    ]
    assert [step.parts for step in steps if not await asks(model, session, step)] == []
    assert "private words" not in model.last.text and list(outside.parent.iterdir()) == [outside]

    editor.answer = ALLOW
    await asks(model, session, read(outside))
    assert "private words" in model.last.results[0]


async def test_guarded_files_ask_in_a_permissive_mode(model, world, launch):
    secrets = [".env", "deploy/.env.production", "id_rsa", "server.pem", "other/.ENV"]
    for name in secrets:
        world.write(name, "TOKEN=hunter2\n")
    world.path("innocent.txt").symlink_to(".env")
    session = await (await launch(answer=REJECT)).new(mode="accept-edits")
    steps = [
        *(read(name) for name in (*secrets, "innocent.txt")),
        *(
            write(name)
            for name in (".git/hooks/pre-commit", ".baton/config.toml", world.home / "config.toml")
        ),
    ]
    assert [step.parts for step in steps if not await asks(model, session, step)] == []
    probe = call("edit_file", path=".env", old_text="TOKEN=hunter3", new_text="x")
    await asks(
        model, session, call("grep", pattern="TOKEN"), call("grep", pattern="TOKEN", path=".env"), probe
    )
    assert "hunter2" not in model.last.text


async def test_overwriting_an_unread_file_asks_in_a_permissive_mode(model, world, launch):
    world.write("a.txt", "precious\n")
    session = await (await launch(answer=REJECT)).new(mode="accept-edits")
    assert await asks(model, session, write("a.txt")) and world.read("a.txt") == "precious\n"
    assert not await asks(model, session, read("a.txt"), write("a.txt")) and world.read("a.txt") == "new\n"


async def test_cancelling_withdraws_the_question_and_a_late_answer_grants_nothing(model, world, launch):
    editor = await launch(answer=HOLD)
    editor.heeds_withdrawals = False
    session = await editor.new()
    model.script(shell("touch made"))
    running = session.start("Go")
    question = await editor.question()
    await session.cancel()
    assert (await running).stop == "cancelled"
    await until(lambda: any(m.get("method") == "$/cancel_request" for m in editor.received), "the withdrawal")
    question.answer(ALWAYS)
    editor.answer = REJECT
    assert await asks(model, session, shell("touch made")) and not world.exists("made")


async def test_a_stricter_mode_holds_from_the_next_call_of_a_running_turn(model, world, launch):
    editor = await launch(answer=HOLD)
    session = await editor.new(mode="accept-edits")
    model.script(shell("touch first") + write("second"), "Done.")
    running = session.start("Go")
    question = await editor.question()
    await session.set_mode("plan")
    question.answer(ALLOW)
    await running
    assert not world.exists("second")


async def test_a_dismissed_question_can_be_answered_by_a_command(model, world, launch):
    session = await (await launch(answer=DISMISS)).new()
    model.script(write("a.txt"), "Done.")
    running = session.start("Write it")
    await session.shows("/accept")
    await session.prompt("/accept")
    assert (await running).stop == "end_turn" and world.read("a.txt") == "new\n"


async def test_each_hunk_can_be_decided_alone_and_the_model_is_told_which_landed(model, world, launch):
    middle = "unchanged\n" * 12
    world.write("a.txt", f"top\n{middle}bottom\n")
    editor = await launch(answer=HOLD)
    model.script(read("a.txt"), write("a.txt", f"TOP\n{middle}BOTTOM\n"), "Done.")
    running = (await editor.new()).start("Go")
    await editor.question()
    [asked] = [m["params"] for m in editor.received if m.get("method") == "session/request_permission"]
    approval = {"approvalId": asked["_meta"]["baton"]["approval"]}
    await editor.sdk.ext_method("baton/answer", approval | {"option": "reject", "items": [0]})
    await editor.sdk.ext_method("baton/answer", approval | {"option": "accept"})
    await running
    assert world.read("a.txt") == f"top\n{middle}BOTTOM\n"
    assert "rejected" in model.last.results[0].lower() and "applied" in model.last.results[0].lower()
