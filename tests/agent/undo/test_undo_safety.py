"""Undo asks where it cannot know the author, destroys no bytes, and spends a turn only if it did something."""

import random
import shutil

import pytest

from tests.agent.undo.test_undo import BODY, tree
from tests.cli.manage.seeding import ok, report
from tests.support.acp import ALLOW, DISMISS, HOLD, REJECT
from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write
from tests.support.world import until

WAIT = "touch ../began; until [ -e ../end ]; do sleep 0.02; done"


async def say(session, text):
    return (await session.prompt(text)).text


async def test_what_changed_under_a_command_is_offered_first(launch, model, world):
    world.write("mine.txt", "old\n")
    editor = await launch()
    session = await editor.new()
    model.script(shell(WAIT), "Done.")
    running = session.start("Go.")
    await until((world.folder / "began").exists)
    world.write("mine.txt", "my work\n")
    world.write(world.folder / "end", "")
    await running
    editor.answer = REJECT
    assert "Nothing was changed" in await say(session, "/undo")
    assert world.read("mine.txt") == "my work\n"
    assert "cannot tell who changed it" in str(editor.questions[-1].call)
    editor.answer = ALLOW
    assert "Undid" in await say(session, "/undo")  # the refusal did not spend the turn
    assert world.read("mine.txt") == "old\n"


async def test_its_own_edits_are_undone_with_no_question(editor, world):
    world.write("a.txt", BODY)
    session = await editor.new(mode="accept-edits")
    await turn(session, edit("a.txt", "line 3", "three"))
    await say(session, "/undo")
    assert world.read("a.txt") == BODY and not editor.questions


async def test_a_waiting_undo_outlives_its_process_and_is_answered_by_hunk(launch, world):
    world.write("a.txt", BODY)
    editor = await launch()
    session = await editor.new()
    await turn(session, shell("sed -i 's/line 1$/one/; s/line 9/nine/' a.txt"))
    editor.answer = HOLD
    session.start("/undo")
    await until(lambda: len(editor.questions) == 2)
    await editor.kill()
    (waiting,) = report(world, "approvals", "list")
    ok(world.run("approvals", "accept", waiting["id"], "--hunk", 2))
    ok(world.run("approvals", "reject", waiting["id"]))
    assert world.read("a.txt") == BODY.replace("line 1\n", "one\n")
    again = await (await launch()).load(session.id)
    assert "Undid the changes to a.txt" in again.text
    await say(again, "/redo")
    assert "nine" in world.read("a.txt")


async def test_a_new_prompt_withdraws_a_waiting_undo(launch, world):
    editor = await launch()
    session = await editor.new()
    await turn(session, shell("touch made"))
    editor.answer = DISMISS
    assert "Still waiting" in (await session.prompt("/undo")).shown
    await turn(session)
    assert world.exists("made") and report(world, "approvals", "list") == []


async def test_another_sessions_edit_is_never_in_it(launch, model, world):
    world.write("b.txt", "old\n")
    one, other = await (await launch()).new(), await (await launch()).new()
    model.script(write("a.txt"), shell(WAIT), "Done.", marker="First")
    running = one.start("First")
    await until((world.folder / "began").exists)
    await turn(other, read("b.txt"), edit("b.txt", "old", "theirs"))
    world.write(world.folder / "end", "")
    await running
    await say(one, "/undo")
    assert world.read("b.txt") == "theirs\n" and not world.exists("a.txt")


@pytest.mark.parametrize(
    ("command", "made"),
    [
        ("gzip big.csv", "big.csv.gz"),
        ("mv ~/only.md .", "only.md"),
        ("mv out/log.txt kept.txt; rmdir out", "kept.txt"),
    ],
)
async def test_what_may_be_the_only_copy_stays(editor, world, command, made):
    world.write(".gitignore", "out/\n")
    world.write("out/log.txt", "ignored\n")
    world.write("big.csv", "row\n" * 3_000_000)
    world.write(world.user / "only.md", "the only copy\n")
    session = await editor.new()
    await turn(session, shell(command))
    assert "all that is left of" in await say(session, "/undo")
    assert world.exists(made)


async def test_redo_works_after_later_turns_and_without_the_checkpoints(editor, world):
    session = await editor.new()
    await turn(
        session, shell("mkdir -m 750 d; printf '\\0\\1' > d/x.bin; chmod 640 d/x.bin; ln -s d/x.bin l")
    )
    made = tree(world.root)
    await say(session, "/undo")
    assert tree(world.root) == {}
    await turn(session, write("other.txt"))
    shutil.rmtree(world.home / "checkpoints")
    await say(session, "/redo")
    world.path("other.txt").unlink()
    assert tree(world.root) == made


async def test_a_turn_that_changed_only_ignored_files_is_named_and_not_skipped(editor, world):
    world.write(".gitignore", "out/\n")
    session = await editor.new()
    await turn(session, write("a.txt"))
    await turn(session, shell("mkdir out; touch out/o"))
    said = await say(session, "/undo")
    assert "Nothing was undone" in said and "out" in said and world.exists("a.txt")
    await say(session, "/undo")
    assert not world.exists("a.txt")


async def test_on_another_branch_nothing_is_spent(editor, world):
    world.write("a.txt", BODY)
    world.commit()
    session = await editor.new()
    await turn(session, write("first.txt"))
    await turn(session, edit("a.txt", "line 3", "three"))
    world.git("checkout", "-qb", "feature")
    world.git("commit", "-qam", "Three")
    world.git("checkout", "-q", "main")
    assert "Nothing was undone" in await say(session, "/undo")
    world.git("checkout", "-q", "feature")
    assert "Undid" in await say(session, "/undo")
    assert world.read("a.txt") == BODY
    await say(session, "/redo")
    await say(session, "/undo skip")
    await say(session, "/undo")
    assert "three" in world.read("a.txt") and not world.exists("first.txt")


async def test_it_follows_a_root_that_was_renamed_and_pinned_anew(launch, world):
    world.write("a.txt", BODY)
    before = tree(world.root)
    session = await (await launch()).new()
    await turn(session, edit("a.txt", "line 3", "three"), shell("echo x > b.txt"))
    renamed = world.root.rename(world.folder / "renamed")
    session = await (await launch()).load(session.id, renamed, repin=True)
    assert "Undid" in await say(session, "/undo")
    assert not world.root.exists()
    assert tree(renamed.rename(world.root)) == before


async def test_rewind_is_one_plan_even_when_a_checkpoint_is_gone(editor, model, world):
    world.write("a.txt", BODY)
    session = await editor.new()
    await turn(session, edit("a.txt", "line 1\n", "one\n"))
    await turn(session, shell("touch made"))
    await turn(session, edit("a.txt", "line 9", "nine"))
    shutil.rmtree(world.home / "checkpoints")
    editor.answer = REJECT
    await say(session, "/rewind 1")
    assert "nine" in world.read("a.txt") and "one" in world.read("a.txt")
    editor.answer = ALLOW
    said = await say(session, "/rewind 1")
    assert "Cannot restore" in said and "Rewound" in said
    assert world.read("a.txt") == BODY and "Nothing to undo" in await say(session, "/undo")


async def test_a_deleted_binary_that_git_ignores_comes_back_with_its_mode(editor, world):
    world.write(".gitignore", "*.bin\n")
    world.write("deep/key.bin", b"\0\xff" * 100).chmod(0o600)
    before = tree(world.root)
    session = await editor.new()
    await turn(session, call("delete_file", path="deep/key.bin"))
    await say(session, "/undo")
    assert tree(world.root) == before


SAMPLES = {
    "crlf.txt": BODY.replace("\n", "\r\n").encode(),
    "mixed.txt": BODY.replace("3\n", "3\r\n").replace("7\n", "7\r\n").encode(),
    "latin.txt": ("café crème, déjà vu à Zürich\n" + BODY).encode("cp1252"),
    "wide.txt": BODY.encode("utf-16"),
    "sub/plain.txt": BODY.encode(),
}
COMMANDS = (
    "chmod 600 {0}",
    "rm -f {0}",
    "mv {0} {0}.old",
    "tr -d '\\r' < {0} > t; cat t > {0}; rm t",
    "rm {0}; mkdir -m 700 {0}; echo in > {0}/in",
    "rm -r sub; echo flat > sub",
    "ln -sf elsewhere {0}",
    "printf '\\0' >> {0}",
)


@pytest.mark.parametrize("seed", range(4))
async def test_any_run_of_turns_is_undone_and_redone_byte_for_byte(editor, world, seed):
    chance = random.Random(seed)
    for name, data in SAMPLES.items():
        world.write(name, data).chmod(chance.choice((0o644, 0o600, 0o755)))
    session, states = await editor.new(), [tree(world.root)]
    while len(states) < 4:
        steps = []
        for name in chance.choices(list(SAMPLES), k=3):
            line = chance.choice((3, 4, 7))
            edits = edit(name, f"line {line}\nline {line + 1}\n", "joined\n")
            deletes, moves = call("delete_file", path=name), call("move_file", path=name, to=f"new/{line}")
            steps.append(
                chance.choice(
                    (edits, edits, deletes, moves, *[shell(chance.choice(COMMANDS).format(name))] * 3)
                )
            )
        await turn(session, *steps, write(f"turn{len(states)}"))
        states.append(tree(world.root))
    for command, expected in (("/undo", states[-2::-1]), ("/redo", states[1:])):
        for state in expected:
            said = await say(session, command)
            assert tree(world.root) == state, said
