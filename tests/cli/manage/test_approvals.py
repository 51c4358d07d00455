import asyncio

import pytest

from tests.cli.manage.seeding import ok, refused, report
from tests.support.acp import HOLD
from tests.support.model import call

LINES = "".join(f"line {number}\n" for number in range(30))
TWO_HUNKS = call("edit_file", path="a.txt", old_text="line 2\n", new_text="TWO\n") + call(
    "edit_file", path="a.txt", old_text="line 25\n", new_text="LATE\x1b[2J\n"
)


async def reported(world, *words):
    return await asyncio.to_thread(report, world, *words)


@pytest.fixture
async def asking(world, model, launch):
    """Plays steps in an editor that never answers. Gives the editor, its turn and the approval's id."""

    async def play(*steps):
        world.write("a.txt", LINES)
        model.script(call("read_file", path="a.txt"), *steps, "Finished.")
        editor = await launch(answer=HOLD)
        turn = (await editor.new()).start("Go")
        await editor.question()
        (waiting,) = await reported(world, "approvals", "list")
        return editor, turn, waiting["id"]

    return play


async def test_hunks_are_answered_one_by_one_and_audited(world, model, asking):
    _, turn, approval = await asking(TWO_HUNKS)
    assert approval in ok(await world.arun("approvals"))
    shown = ok(await world.arun("approvals", "show", approval[:4]))
    assert "Hunk 2 of 2" in shown and " line 24\n-line 25\n+LATE\\x1b[2J\n" in shown
    assert "no such hunk" in refused(await world.arun("approvals", "accept", approval, "--hunk", "1,3"), 2)
    assert "not a question" in refused(await world.arun("approvals", "accept", approval, "1"), 2)
    ok(await world.arun("approvals", "accept", approval, "--hunk", 1))
    assert world.read("a.txt") == LINES.replace("line 2\n", "TWO\n")
    ok(await world.arun("approvals", "reject", approval, "--reason", "too loud"))
    await turn
    assert "too loud" in model.last.text and "LATE" not in world.read("a.txt")
    assert "already answered" in refused(await world.arun("approvals", "accept", approval))

    (entry,) = await reported(world, "audit", "--status", "rejected", "--by", "cli", "--since", "1h")
    assert [(i["status"], i["decision"]["by"], i["decision"]["reason"]) for i in entry["items"]] == [
        ("done", "cli", ""),
        ("rejected", "cli", "too loud"),
    ]
    trail = ok(await world.arun("audit", "--session", "latest", "--workspace", "."))
    assert "+TWO" in trail and "→ accepted by cli · done" in trail and "→ rejected by cli: too loud" in trail
    for narrowed in ("--kind=command", "--status=waiting", "--by=grant", "--since=2999-01-01"):
        assert await reported(world, "audit", narrowed) == []


async def test_an_edit_outlives_its_process_and_a_conflict_is_a_failure(world, asking):
    editor, _, approval = await asking(TWO_HUNKS)
    await editor.kill()
    world.write("a.txt", LINES.replace("line 25", "mine"))
    done = await world.arun("approvals", "accept", approval)
    assert done.returncode == 1 and "hunk 2: accepted by cli · conflict" in done.stdout
    assert "baton --resume" in done.stdout
    assert world.read("a.txt") == LINES.replace("line 25", "mine").replace("line 2\n", "TWO\n")


async def test_always_grants_until_it_is_revoked(world, model, asking):
    editor, turn, approval = await asking(
        call("shell", command="mkdir one"), call("shell", command="mkdir two")
    )
    ok(await world.arun("approvals", "accept", approval, "--always"))
    await turn
    assert world.exists("two")
    (grant,) = await reported(world, "grants", "list")
    assert (grant["scope"], grant["workspace"]) == ("mkdir", str(world.root))
    assert "No grant 99" in refused(await world.arun("grants", "revoke", grant["id"], 99))
    refused(await world.arun("grants", "revoke"), 2)
    assert "mkdir" in ok(await world.arun("grants"))
    ok(await world.arun("grants", "revoke", grant["id"]))
    model.script(call("shell", command="mkdir three"))
    (await editor.new()).start("Again")
    await editor.question()
    assert not world.exists("three")


async def test_a_question_takes_an_answer_but_never_from_the_agent(world, model, asking):
    _, turn, approval = await asking(call("ask_user", question="Which?", choices=["Postgres", "SQLite"]))
    for verb in (["accept", approval, "1"], ["reject", approval]):
        assert "agent cannot" in refused(await world.arun("approvals", *verb, env={"BATON_AGENT": "1"}))
    assert "needs an answer" in refused(await world.arun("approvals", "accept", approval), 2)
    ok(await world.arun("approvals", "accept", approval, "2"))
    await turn
    assert model.last.results == ["The user answered: SQLite"]
