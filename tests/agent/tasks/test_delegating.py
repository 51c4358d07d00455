"""Sub-agents edit and test in drafts of their own, which are merged into their parent's."""

import asyncio

from tests.cli.manage.seeding import ok, report
from tests.support.acp import REJECT
from tests.support.drafts import BODY, FIRST, LAST, READ, answer, told, tree
from tests.support.model import Gate, call, stall
from tests.support.steps import edit, shell, write
from tests.support.world import until


async def test_parts_are_tested_apart_and_merged_and_a_clash_is_reported(launch, world, model):
    session, before = await (await launch(answer=REJECT)).new(mode="draft"), tree(world.root)
    gate = Gate()
    model.script(READ, LAST, shell("cat a.py > copy.txt"), "One is done.", marker="Part one")
    both = edit("a.py", "last = 1", "last = 3") + edit("a.py", "step_1", "renamed")
    model.script(gate + READ, both, shell("ls; grep last a.py"), "Two is done.", marker="Part two")
    parts = call("delegate", task="Part one") + call("delegate", task="Part two")
    telling = asyncio.create_task(told(session, READ, FIRST, parts))
    await until(
        lambda: model.requests and world.sql("SELECT 1 FROM events WHERE kind = 'spent'"), "the first merge"
    )
    gate.open()
    heard = await telling
    assert (
        "Merged into your draft: a.py, copy.txt" in heard
        and "Clash in a.py" in heard
        and "+last = 3" in heard
    )
    (seen,) = (one.news for one in model.requests if "b.py\n" in one.news and "last = 3" in one.news)
    assert "copy.txt" not in seen and tree(world.root) == before
    assert len(session.editor.questions) == len(report(world, "tasks")) == 1
    answer(world, "accept")
    assert world.read("copy.txt") == BODY.replace("= 1", "= 2")
    assert world.read("a.py") == BODY.replace("= 1", "= 2").replace("step_1", "renamed")


async def test_a_stopped_sub_agents_work_is_kept_and_other_modes_have_none(launch, world, model):
    session = await (await launch(answer=REJECT)).new()
    await told(session)
    assert "delegate" not in model.last.tools
    await session.set_mode("draft")
    model.script(call("delegate", task="The part"))
    model.script(write("c.py"), stall(), marker="The part")
    prompt = session.start("Go.")
    await until(lambda: len(model.requests) == 4)
    assert not {"delegate", "ask_user"} & set(model.last.tools)
    await session.cancel()
    await prompt
    await until(lambda: world.sql("SELECT 1 FROM approvals WHERE undecided IS NOT NULL"))
    answer(world, "accept")
    assert world.read("c.py") == "new\n"


async def test_a_kill_merges_what_sub_agents_had_changed_and_names_a_clash(launch, world, model):
    session = await (editor := await launch(answer=REJECT)).new(mode="draft")
    model.script(READ, FIRST, call("delegate", task="Part one") + call("delegate", task="Part two"))
    gates = [Gate(), Gate()]
    model.script(READ, LAST, edit("a.py", "first = 2", "first = 1"), gates[0] + stall(), marker="Part one")
    model.script(
        READ, edit("a.py", "last = 1", "last = 3"), write("c.py"), gates[1] + stall(), marker="Part two"
    )
    session.start("Go.")
    await until(lambda: all(gate.reached for gate in gates))
    await editor.kill()
    review = ok(await world.arun("tasks", "review", session.id))
    assert "change to a.py clashed" in review and "first = 2" not in review
    assert not world.sql("SELECT 1 FROM sessions WHERE id != ? AND (in_turn OR drafted)", session.id)
    answer(world, "accept")
    assert world.read("c.py") == "new\n" and world.read("a.py") == BODY.replace("last = 1", "last = 2")
    model.script("Understood.")
    await world.arun("chat", "--session", session.id, "What now?")
    assert "+last = 3" in model.last.text and "Not run" not in model.last.text
