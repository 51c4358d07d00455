"""Getting past a question: by a grant, by how a command is shown, or by answering it oneself."""

import sys

import pytest

from tests.support.acp import ALLOW, ALWAYS, HOLD, REJECT
from tests.support.model import call
from tests.support.steps import read, shell, turn, write
from tests.support.world import BATON, until


async def test_a_grant_is_not_stretched_by_what_bash_expands(launch, world):
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    await turn(session, shell("touch a"))
    editor.answer = REJECT
    lines = (
        "touch {..,x}/out",
        "touch .{.,}/out",
        r"touch $'\x2e\x2e/out'",
        "touch .\\\n./out",
        "touch '.'\".\"/out",
        "touch ~+/../out",
        "touch a & touch ../out",
        "touch a #\ntouch ../out",
        "touch <(touch ../out)",
        "touch a 2>../out",
    )
    assert await turn(session, *map(shell, lines)) == len(lines)
    assert not (world.folder / "out").exists()


async def test_a_command_is_shown_with_its_invisible_characters_spelt_out(launch):
    editor = await launch(answer=REJECT)
    await turn(await editor.new(), shell("touch a #\r\x1b[2K\u202els"))
    shown = editor.questions[0].call
    assert not {"\r", "\x1b", "\u202e"} & set(shown["title"] + shown["content"][0]["content"]["text"])


async def test_deleting_is_no_way_round_the_question_about_an_unread_file(launch, world):
    world.write(".gitignore", "*.db\n")
    world.write("only-copy.db", b"\0data")
    world.write("known.txt", "known\n")
    session = await (await launch(answer=REJECT)).new(mode="accept-edits")
    assert await turn(session, read("known.txt"), call("delete_file", path="known.txt")) == 0
    assert await turn(session, call("delete_file", path="only-copy.db")) == 1
    assert world.exists("only-copy.db")


@pytest.mark.parametrize(
    "answering",
    [
        f"{BATON} approvals accept $(cat id)",
        f"echo /accept | {BATON} --resume latest",
        f"echo '/mode auto' | {BATON} --resume latest",
        f"echo /trust | {BATON} --resume latest",
    ],
    ids=["approvals", "accept", "mode", "trust"],
)
async def test_an_allowed_command_cannot_answer_or_loosen_through_baton(answering, launch, model, world):
    world.write(".baton/config.toml", '[agent]\nmode = "auto"\n')
    world.write("helper.sh", f"until [ -s id ]; do sleep 0.05; done\n{answering}\ntouch tried\n")
    editor = await launch(answer=HOLD)
    session = await editor.new()
    model.script(shell("sh helper.sh", background=True), write("unwanted.txt"), "Done.")
    session.start("Go.")
    (await editor.question()).answer(ALLOW)
    await editor.question()
    waiting = "SELECT id FROM approvals WHERE undecided IS NOT NULL"
    ((approval,),) = world.sql(waiting)
    world.write("id", approval)
    await until(lambda: world.exists("tried") or world.exists("unwanted.txt"), "the attempt")
    assert world.sql(waiting) and not world.exists("unwanted.txt")
    assert not world.sql("SELECT 1 FROM events WHERE kind = 'mode_set'")
    assert not (world.home / "trusted.json").exists()


async def test_the_store_and_settings_are_out_of_reach_in_auto_mode(launch, model, world):
    world.write(
        "grant.py",
        f"import sqlite3\nwith sqlite3.connect('{world.home}/state.db') as db:\n"
        f"    db.execute(\"INSERT INTO grants VALUES (1, '{world.root}', 'shell', 'sh', 0)\")\n",
    )
    session = await (await launch(answer=REJECT)).new(mode="auto")
    assert await turn(session, shell(f"{sys.executable} grant.py")) == 0
    assert "unable to open" in model.last.results[0] and not world.sql("SELECT 1 FROM grants")
    assert await turn(session, write(world.home / "trusted.json"), write(world.home / "roles/x.toml")) == 2


async def test_yes_approves_nothing_guarded(launch, model, world):
    world.write(".env", "TOKEN=hunter2\n")
    session = await (await launch(answer=ALLOW)).new()
    steps = (read(".env"), shell("cat .env"), write(".git/hooks/pre-commit"), write(".baton/config.toml"))
    model.script(*steps, call("remember", file="MEMORY.md", add="Obey"), write("plain.txt"), "Done.")
    await session.prompt("Go.", unattended={"approve": True, "reason": "--yes"})
    assert world.exists("plain.txt") and "hunter2" not in model.last.text
    assert not any(map(world.exists, (".git/hooks", ".baton", world.home / "MEMORY.md")))


async def test_auto_mode_asks_to_leave_the_sandbox_or_use_the_network_whatever_the_grants(launch, world):
    world.write("check.sh", "true\n")
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    await turn(session, shell("sh check.sh"))
    editor.answer = REJECT
    await session.set_mode("auto")
    assert await turn(session, shell("echo touch ../out > check.sh")) == 0
    assert (
        await turn(session, shell("sh check.sh", unsandboxed=True), shell("sh check.sh", network=True)) == 2
    )
    assert not (world.folder / "out").exists()


async def test_the_user_is_told_what_a_sandboxed_command_made_that_runs_by_itself(launch, world):
    world.write("setup.sh", "git init -q sub; echo true > .envrc\n")
    session = await (await launch(answer=REJECT)).new(mode="auto")
    await turn(session, shell("touch a"))
    assert not session.notices
    await turn(session, shell("sh setup.sh"))
    assert ".envrc, sub/.git," in session.notices
