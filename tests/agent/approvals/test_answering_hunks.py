"""Editing, redoing and settling one hunk, and going through what was applied."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_server.agent.approvals.redoing import MOST_STEPS
from acp_server.agent.approvals.versions import Sides
from acp_server.plans import Hunk
from acp_server.text import lines_of
from acp_server.workspace.diff import hunks
from acp_server.workspace.diff.conflicts import both_sides, to_settle
from tests.support.acp import HOLD
from tests.support.model import Gate, call, fail, say
from tests.support.sample_draft import TEXT, capitals, change
from tests.support.steps import edit, read, turn, write
from tests.support.world import until

both = pytest.mark.parametrize("mode", ["ask", "draft"])


class Waiting:
    def __init__(self, world, editor, session, prompt):
        self.world, self.editor, self.session, self.prompt = world, editor, session, prompt

    @property
    def id(self):
        return self.world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")[0][0]

    async def call(self, method, **params):
        reply = await self.editor.request(f"_baton/{method}", approvalId=self.id, **params)
        return reply.get("result") or reply["error"]["data"]

    async def answer(self, option, *items, **params):
        return await self.call("answer", option=option, items=items or None, **params)

    async def rewrite(self, item, text):
        mine = (await self.call("hunk", item=item))["mine"]
        return await self.answer("accept", item, version={"text": text, "replaces": mine})

    async def told(self):
        await self.prompt
        await turn(self.session)
        return "\n".join(message.text for message in self.world.model.last.messages)


@pytest.fixture
def propose(world, launch):
    world.model.otherwise = "Done."

    async def start(mode, step):
        world.write("a.py", TEXT)
        editor = await launch(answer=HOLD)
        session = await editor.new(mode=mode)
        world.model.script(read("a.py"), step)
        prompt = session.start("Shout")
        await editor.question()
        return Waiting(world, editor, session, prompt)

    return start


@both
async def test_the_users_version_lands_and_the_model_gets_the_difference(propose, world, mode):
    waiting = await propose(mode, change(1) + change(3) + write("new.py", "a\r\nb\r\n"))
    world.write("a.py", f"# typed\n{TEXT}")
    found = await waiting.call("hunk", item=0)
    assert (found["line"], found["mine"], found["proposed"]) == (2, "line 1\n", "LINE 1\n")
    assert (await waiting.rewrite(0, "one\nand more"))["items"][0]["status"] == "done"
    await waiting.rewrite(2, "a\nc\n")
    await waiting.answer("accept")
    told = await waiting.told()
    assert world.read("a.py") == "# typed\n" + TEXT.replace("line 1\n", "one\nand more\n").replace(
        "line 3", "LINE 3"
    )
    assert world.read("new.py") == "a\r\nc\r\n"
    assert "-LINE 1\n+one\n+and more" in told and "-b\n+c" in told
    assert not world.sql("SELECT 1 FROM approvals WHERE undecided IS NOT NULL")
    await waiting.session.prompt("/undo")
    assert world.read("a.py") == f"# typed\n{TEXT}" and not world.exists("new.py")


async def test_the_model_edits_on_from_the_users_version(propose, world):
    waiting = await propose("ask", change(1))
    world.model.script(edit("a.py", "one\n", "two\n"))
    await waiting.rewrite(0, "one\n")
    (await waiting.editor.question()).answer("accept")
    await waiting.prompt
    assert world.read("a.py") == TEXT.replace("line 1\n", "two\n")


@both
async def test_conflicts_are_settled_each_way(propose, world, mode):
    waiting = await propose(mode, change(1) + change(5) + change(9) + write("new.py"))
    typed = TEXT.replace("line 1\nline 2\n", "mine\n").replace("line 5", "my 5").replace("line 9", "my 9")
    world.write("a.py", typed)
    world.write("new.py", "made meanwhile\n")
    found = await waiting.call("hunk", item=0)
    assert (found["conflict"], found["mine"], found["proposed"]) == (True, "mine\n", "LINE 1\nline 2\n")
    stale = await waiting.answer("accept", 0, version={"text": "x\n", "replaces": "line 1\n"})
    assert stale["summary"] == "Those lines have changed again" and world.read("a.py") == typed
    await waiting.rewrite(0, found["proposed"])
    await waiting.rewrite(1, "MY 5\n")
    await waiting.answer("reject", 2)
    await waiting.rewrite(3, "new\n")
    assert "-LINE 5\n+MY 5" in await waiting.told()
    assert world.read("a.py") == TEXT.replace("line 1\n", "LINE 1\n").replace("line 5", "MY 5").replace(
        "line 9", "my 9"
    )
    assert world.read("new.py") == "new\n"
    assert not world.sql("SELECT 1 FROM approvals WHERE undecided IS NOT NULL")


@pytest.fixture
def type_meanwhile(world, launch):
    """The user changes lines 1 to 3, and 7, while the model changes 1, 3, 7 and 10."""

    async def start(mode):
        world.model.otherwise, gate = "Done.", Gate()
        world.write("a.py", TEXT)
        editor = await launch(answer=HOLD)
        session = await editor.new(mode=mode)
        edits = change(1) + change(3) + change(7) + change(10)
        world.model.script(read("a.py"), *([gate + edits] if mode == "ask" else [edits, gate + say("Done.")]))
        prompt = session.start("Shout")
        await until(lambda: gate.reached)
        world.write("a.py", TYPED)
        gate.open()
        return Waiting(world, editor, session, prompt), await editor.question()

    return start


TYPED = "# typed\n" + TEXT.replace("line 1\nline 2\nline 3\n", "mine\n").replace("line 7", "my 7")


@both
async def test_conflicts_from_before_the_offer_can_be_settled(type_meanwhile, world, mode):
    waiting, _ = await type_meanwhile(mode)
    found = await waiting.call("hunk", item=0)
    assert (found["conflict"], found["line"], found["mine"]) == (True, 2, "mine\n")
    assert found["proposed"] == "LINE 1\nline 2\nLINE 3\n"
    await waiting.answer("accept", 2)
    await waiting.rewrite(0, found["proposed"])
    assert (await waiting.call("hunk", item=1))["mine"] == "my 7\n"
    await waiting.answer("reject", 1)
    await waiting.told()
    assert capitals(world) == [2, 4, 11] and "my 7" in world.read("a.py")
    assert not world.sql("SELECT 1 FROM approvals WHERE undecided IS NOT NULL")
    await waiting.session.prompt("/undo")
    assert world.read("a.py") == TYPED


@both
async def test_accepting_all_leaves_such_conflicts_as_the_user_has_them(type_meanwhile, world, mode):
    waiting, question = await type_meanwhile(mode)
    assert [diff["newText"] for diff in question.diffs] == [TYPED.replace("line 10", "LINE 10")]
    shown = (await world.arun("approvals", "show", waiting.id)).stdout
    assert shown.count("conflict: your text stays") == 2
    question.answer("accept")
    told = await waiting.told()
    assert ("NOT applied (conflict)" if mode == "ask" else "The user changed the same part") in told
    assert world.read("a.py") == TYPED.replace("line 10", "LINE 10")
    world.write("a.py", TEXT)
    assert not await turn(waiting.session, read("a.py"))  # nothing comes back


async def test_such_a_conflict_does_not_get_into_a_draft(type_meanwhile, world):
    waiting, _ = await type_meanwhile("ask")
    await waiting.answer("draft")
    (await waiting.editor.question()).answer("accept")
    await until(lambda: capitals(world))
    assert world.read("a.py") == TYPED.replace("line 10", "LINE 10")


@both
async def test_one_hunk_is_redone_while_the_rest_wait(propose, world, model, mode):
    waiting = await propose(mode, change(1) + change(5) + change(9))
    name = waiting.id
    model.script(
        call("redo_hunk", text="Line five"), "It is louder.", call("redo_hunk", text="line 9\n"), fail(400)
    )
    assert (await waiting.call("comment", item=1, text="Spell it out"))["outcome"] == "redone"
    assert "Spell it out" in model.last.prompts[-1] and "LINE 5" in model.last.prompts[-1]
    assert "Line five\n" in (await waiting.editor.question()).diffs[0]["newText"]
    assert await waiting.call("comment", item=0, text="Why?") == {
        "outcome": "unchanged",
        "text": "The hunk is unchanged. It is louder.",
    }
    assert (await waiting.call("comment", item=2, text="Not this"))["outcome"] == "dropped"
    assert (await waiting.call("comment", item=0, text="Again"))["kind"] == "failed"
    assert (await waiting.call("comment", item=7, text="Again"))["reason"] == "it has 3"
    assert waiting.id == name and world.read("a.py") == TEXT
    shown = json.loads((await world.arun("approvals", "show", name, "--json")).stdout)
    assert "+Line five" in shown["items"][1]["text"]
    await waiting.answer("accept")
    assert "Spell it out" in await waiting.told()
    assert world.read("a.py") == TEXT.replace("line 1\n", "LINE 1\n").replace("line 5", "Line five")
    assert not world.sql("SELECT 1 FROM approvals WHERE undecided IS NOT NULL")


@both
async def test_a_redo_can_read_and_search_but_do_nothing_else(propose, world, model, mode):
    world.write("utils.py", "def louder(text): ...\n")
    world.write(".env", "PASSWORD=swordfish\n")
    waiting = await propose(mode, change(1) + change(5))
    looking = call("grep", pattern="louder|LINE 5") + read("utils.py") + read(".env") + write("made.py")
    model.script(looking, call("redo_hunk"), call("redo_hunk", text="louder(1)\nlouder(2)"))
    assert (await waiting.call("comment", item=0, text="Use the helper"))["outcome"] == "redone"
    asked = model.last.text
    assert (
        "User: Shout" in asked and "+LINE 5" in asked and "def louder" in asked and "swordfish" not in asked
    )
    assert ("a.py" in model.requests[-2].results[0]) == (mode == "draft")
    shown = json.loads((await world.arun("approvals", "show", waiting.id, "--json")).stdout)
    assert shown["summary"] == "Edit a.py (2 hunks, +3 -2)"

    before = len(model.requests)
    model.script(*(call("grep", pattern=f"word{number}") for number in range(MOST_STEPS)))
    assert (await waiting.call("comment", item=1, text="Look around"))["summary"] == "The hunk is unchanged"
    assert len(model.requests) == before + MOST_STEPS
    await waiting.answer("accept")
    await waiting.told()
    assert "louder(2)\n" in world.read("a.py") and not world.exists("made.py")


async def test_a_draft_goes_on_from_a_redone_hunk(propose, world, model):
    waiting = await propose("draft", change(1) + write("new.py"))
    model.script(call("redo_hunk", text="one\n"), call("redo_hunk", text="newer\n"))
    for item in (0, 1):
        await waiting.call("comment", item=item, text="Again")
    waiting.editor.answer = "accept"
    await turn(waiting.session, read("a.py"), change(5))
    await until(lambda: world.exists("new.py"))
    assert world.read("a.py") == TEXT.replace("line 1\n", "one\n").replace("line 5", "LINE 5")
    assert world.read("new.py") == "newer\n"


async def test_an_answer_beats_a_slow_redo(propose, world, model):
    waiting = await propose("ask", change(1) + change(5))
    model.script((gate := Gate()) + call("redo_hunk", text="late\n"))
    async with asyncio.TaskGroup() as group:
        redo = group.create_task(waiting.call("comment", item=0, text="Again"))
        await until(lambda: gate.reached)
        await waiting.answer("accept", 0)
        gate.open()
    assert redo.result()["summary"] == "That hunk is already answered" and capitals(world) == [1]


async def test_reverting_some_applied_hunks_leaves_the_rest_undoable(world, launch):
    world.write("a.py", TEXT)
    editor = await launch(answer=HOLD)
    session = await editor.new(mode="accept-edits")
    await turn(session, read("a.py"), change(1) + write("new.py"))
    await turn(session, change(5) + change(9))
    waiting = Waiting(world, editor, session, None)
    assert (await editor.request("_baton/changes", sessionId=session.id, turn="all"))["result"]["approvalId"]
    question = await editor.question()
    assert [option.name for option in question.options] == ["Keep", "Revert"]
    assert question.diffs[-1]["oldText"] == TEXT and capitals(world) == [1, 5, 9]
    assert (await waiting.answer("reject", 1, 3, reason="too loud"))["items"][0]["status"] == "rejected"
    await waiting.answer("accept")
    await session.shows("Reverted 2 of 4 changes")
    assert capitals(world) == [1, 9] and not world.exists("new.py")
    await turn(session)
    assert "too loud" in world.model.last.text
    for left in ([1], []):
        assert "Conflict" not in (await session.prompt("/undo")).text
        assert capitals(world) == left
    await session.prompt("/redo")
    editor.answer = "reject"
    await session.prompt("/changes")
    assert capitals(world) == []
    await session.prompt("/redo")
    assert capitals(world) == [1]


LINES = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n"]), max_size=8)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(LINES, LINES, st.integers(0, 8), st.integers(0, 3))
def test_both_sides_of_a_conflict_stand_on_the_same_lines(old, typed, start, size):
    base, text, start = "".join(old), "".join(typed), min(start, len(old))
    hunk = Hunk(start, tuple(old[start : start + size]), ("new\n",))
    ((both, _),) = both_sides(base, [hunk], text)
    found = Sides("", text, both.start, "".join(both.old), "".join(both.new), conflict=True)
    others = [change for change in hunks.diff(base, text) if hunks.move_past([hunk], [change]) != [None]]
    assert found.whole(found.mine) == text
    assert sorted(lines_of(found.whole(found.proposed))) == sorted(
        lines_of(hunks.apply(base, sorted([hunk, *others], key=lambda one: one.end)))
    )


@settings(max_examples=300, derandomize=True, deadline=None)
@given(LINES, LINES, LINES)
def test_conflicts_on_a_review_stand_on_the_users_lines_and_clear_of_other_hunks(old, new, typed):
    merged = hunks.merge("".join(old), "".join(new), "".join(typed))
    placed, lost = [to for _, to in merged if to], [hunk for hunk, to in merged if not to]
    offered = [hunk for hunk, _ in to_settle("".join(old), lost, "".join(typed), placed)]
    end = 0
    for hunk in sorted([*placed, *offered], key=lambda one: (one.start, one.end)):
        assert end <= hunk.start and tuple(typed[hunk.start : hunk.end]) == hunk.old
        end = hunk.end
