"""The agent, typing, saves, editor undo, commands and drafts in a random order, against the exact text expected.

MERGE_SEEDS=50 tries more orders.
"""

import json
import os
import random

import pytest

from acp_server.text import digest
from tests.agent.edits.holders import HOLDERS, NAME
from tests.support.acp import ALLOW
from tests.support.model import Gate, call
from tests.support.sources import BODIES, METHODS, START, changed, differing, quoted, render
from tests.support.world import until

STEPS = 45


class Story:
    """Does each thing for real, and works out what should come of it without any diff."""

    def __init__(self, model, holder, session, seed):
        self.model, self.holder, self.session, self.random = model, holder, session, random.Random(seed)
        self.shown = self.saved = self.known = START  # in the editor, on disk, to the model
        self.checked = START  # as when the model was last told about its edits
        self.edited, self.history = set(), []
        self.unnoticed_save = False

    def pick(self, version, most):
        # Half of the time among the agent's own methods, since that is where the two meet.
        among = sorted(self.edited) if self.edited and self.random.random() < 0.5 else METHODS
        methods = self.random.sample(among, min(self.random.randint(1, most), len(among)))
        return {m: self.random.choice([body for body in BODIES if body != version[m]]) for m in methods}

    def show(self, version):
        self.history.append(self.shown)
        self.shown = version
        if not self.holder.buffered:
            self.saved = version

    # The user

    async def type(self):
        await self.notice_save()
        self.show(changed(self.shown, self.pick(self.shown, 2)))
        await self.holder.type(render(self.shown))

    async def undo(self):
        if self.history:
            await self.notice_save()
            self.show(self.history.pop())
            self.history.pop()
            await self.holder.type(render(self.shown))

    async def save(self):
        self.unnoticed_save |= not self.holder.reports_saves and self.shown != self.saved
        self.saved = self.shown
        await self.holder.save()

    async def notice_save(self):
        if self.unnoticed_save:
            await self.read()

    # The agent

    def catch_up(self):
        """What the user did to the agent's methods, which the model must now be told."""
        news = {m: self.shown[m] for m in differing(self.checked, self.shown) & self.edited}
        self.known, self.checked = changed(self.known, news), self.shown
        return news

    def start(self, step):
        self.first_request = len(self.model.requests)
        self.model.script(step, "Done.")
        self.unnoticed_save = False
        return self.session.start("Go on")

    def check_told(self, request, news):
        told = self.model.requests[self.first_request + request].news
        assert ("the user changed it" in told) == bool(news), told
        assert all(f"+        {body}" in told for body in news.values() if body), told

    async def read(self):
        news = self.catch_up()
        await self.start(call("read_file", path=NAME))
        self.check_told(0, news)
        self.known = self.shown

    async def edit(self):
        news = self.catch_up()
        wanted = self.pick(self.known, 3)
        if self.random.random() < 0.5:
            step = call("write_file", path=NAME, content=render(changed(self.known, wanted)))
        else:
            calls = [
                call("edit_file", path=NAME, old_text=quoted(m, self.known[m]), new_text=quoted(m, body))
                for m, body in wanted.items()
            ]
            step = sum(calls[1:], calls[0])
        turn = self.start(step)
        lands = {m: body for m, body in wanted.items() if self.shown[m] == self.known[m]}
        lost = any(self.shown[m] not in (self.known[m], body) for m, body in wanted.items())
        if offered := set(lands):
            question = await self.session.editor.question()
            if self.random.random() < 0.4:
                await self.random.choice([self.type, self.undo])()
            lands = {m: body for m, body in lands.items() if self.shown[m] == self.known[m]}
            question.answer(ALLOW)
        later_news = self.catch_up()
        await turn
        self.check_told(0, news)
        self.check_told(1, later_news)
        result = self.model.last.results[0]
        assert ("NOT applied" in result) == (lost or offered != set(lands)), result
        assert (": applied" in result) == bool(lands), result
        if lands:
            self.show(changed(self.shown, lands))
            self.known, self.checked = changed(self.known, lands), self.shown
            self.edited |= set(lands)

    async def command(self):
        """It notes what it saw, and changes the file unless the user is in the middle of something."""
        news = self.catch_up()
        waits = bool(differing(self.shown, self.saved) & self.edited)
        saves = waits and self.random.random() < 0.5
        if saves:
            self.saved = self.shown
        saw, bodies = self.saved, self.pick(self.saved, 2) if self.shown == self.saved else {}
        self.holder.world.write("next", render(changed(saw, bodies)))
        turn = self.start(call("shell", command=f"cp {NAME} saw" + (f"; cp next {NAME}" if bodies else "")))
        (await self.session.editor.question()).answer(ALLOW)
        if waits:
            question = await self.session.editor.question()
            name = "Save and run" if saves else "Run anyway"
            if saves:  # as the user does on seeing the question
                await self.holder.save()
            else:
                question.answer(next(one.option_id for one in question.options if name in one.name))
        await turn
        self.check_told(0, news)
        self.check_told(1, {})
        assert self.holder.world.read("saw") == render(saw)
        if bodies:
            self.known = changed(self.known, {m: b for m, b in bodies.items() if self.known[m] == saw[m]})
            self.show(changed(saw, bodies))
            self.saved = self.checked = self.shown
            await self.holder.reload()
            self.unnoticed_save = not self.holder.reports_saves

    async def run(self):
        await self.read()
        acts = [self.edit, self.type, self.undo, self.save, self.command, self.read]
        for act in self.random.choices(acts, weights=[5, 4, 3, 2, 2, 1], k=STEPS):
            print(act.__name__, self.shown, self.known, sep="\n  ")  # shown if the test fails
            await act()
            assert self.holder.text == render(self.shown)
            assert self.holder.saved_text == render(self.saved)


class DraftStory(Story):
    """The agent works in a draft, whose hunks the user answers a few at a time."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.base = self.view = START  # the user's text beneath the draft, and the draft's
        self.aside = []  # changes that gave way, each with the text that it waits for
        self.offer, self.failed = None, False  # the review's base, and each of its hunks that is undecided

    def rebase(self):
        mine, theirs = differing(self.base, self.view), differing(self.base, self.shown)
        if lost := {m: self.view[m] for m in mine & theirs if self.view[m] != self.shown[m]}:
            self.aside = [*self.aside, (self.base, lost)][-5:]
        self.base, self.view = self.shown, changed(self.view, {m: self.shown[m] for m in theirs})
        for _, back in reversed([one for one in self.aside if one[0] == self.base]):
            self.view = changed(self.view, {m: b for m, b in back.items() if self.view[m] == self.base[m]})
        self.aside = [one for one in self.aside if one[0] != self.base]
        return lost

    def waiting(self):
        return self.holder.world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")

    def offer_again(self):
        self.rebase()
        self.offer, self.failed = (self.base, dict(enumerate(sorted(differing(self.base, self.view))))), False

    async def turn(self, lost, *steps, meanwhile=None):
        """It begins by reading the file. What is done meanwhile comes between that and the steps."""
        first, gate = len(self.model.requests), Gate()
        self.model.script(call("read_file", path=NAME), *(gate + step for step in steps), "Done.")
        self.unnoticed_save, running = False, self.session.start("Go on")
        if steps:
            await until(lambda: gate.reached)
            await meanwhile()
            gate.open()
        await running
        told = self.model.requests[first + 1]
        assert not lost or "Their text stays" in told.news, told.news

    async def read(self):
        await self.turn(self.rebase())
        query = "SELECT body FROM events WHERE kind = 'tool_ended' ORDER BY seq DESC LIMIT 1"
        (seen,) = json.loads(self.holder.world.sql(query)[0][0])["seen"]
        assert seen["digest"] == digest(render(self.view))  # a second reading lists only what has changed
        self.offer_again()

    async def perhaps_type(self):
        if self.random.random() < 0.4:
            await self.random.choice([self.type, self.undo])()
            self.rebase()

    async def edit(self):
        lost = self.rebase()
        known, wanted = self.view, self.pick(self.view, 3)
        if self.random.random() < 0.5:
            step = call("write_file", path=NAME, content=render(changed(known, wanted)))
        else:
            calls = [
                call("edit_file", path=NAME, old_text=quoted(m, known[m]), new_text=quoted(m, body))
                for m, body in wanted.items()
            ]
            step = sum(calls[1:], calls[0])
        await self.turn(lost, step, meanwhile=self.perhaps_type)
        self.view = changed(self.view, {m: body for m, body in wanted.items() if self.view[m] == known[m]})
        self.edited |= set(wanted)
        self.offer_again()

    async def command(self):
        """It must see the view, unsaved typing included, and then it rewrites the file."""
        world = self.holder.world

        async def prepare():
            await self.perhaps_type()
            world.write(world.folder / "expected", render(self.view))
            self.view = changed(self.view, self.pick(self.view, 2))
            world.write(world.folder / "next", render(self.view))

        command = f"diff {NAME} ../expected && cp ../next {NAME} && echo same"
        await self.turn(self.rebase(), call("shell", command=command), meanwhile=prepare)
        assert self.model.last.results[0].strip() == "same"
        self.offer_again()

    async def answer(self):
        await self.notice_save()
        base, hunks = self.offer
        if not hunks:
            return
        ((review,),), accept = self.waiting(), self.random.random() < 0.65
        numbers = self.random.sample(sorted(hunks), self.random.randint(1, min(2, len(hunks))))
        methods = [hunks.pop(number) for number in numbers]
        query = "SELECT body FROM events WHERE kind = 'proposed' ORDER BY seq DESC LIMIT 1"
        items = json.loads(self.holder.world.sql(query)[0][0])["approval"]["items"]
        conflicts = [number for number, item in enumerate(items) if item.get("conflict")]
        drafted = [number for number in range(len(items)) if number not in conflicts]
        numbers = [drafted[number] for number in numbers]
        if conflicts and not hunks:  # unsettled, they change nothing whichever the answer, and are over
            numbers, self.aside = numbers + conflicts, []
        option = "accept" if accept else "reject"
        reply = await self.session.editor.request(
            "_baton/answer", approvalId=review, option=option, items=numbers
        )
        assert "error" not in reply, reply
        if not accept:
            self.view, self.aside = changed(self.view, {m: base[m] for m in methods}), []
        elif lands := {m: self.view[m] for m in methods if self.shown[m] == base[m]}:
            self.show(changed(self.shown, lands))
            self.base = changed(self.base, lands)
        self.failed |= accept and len(lands) < len(methods)
        if not hunks:
            self.aside = self.aside if self.failed else []
            if self.base != self.view:  # what could not land is rebased, and offered again if any is left
                self.offer_again()
            size = "SELECT max(drafted) FROM sessions"
            await until(lambda: self.waiting() if self.offer[1] else self.holder.world.sql(size) == [(0,)])

    async def run(self):
        await self.read()
        acts = [self.edit, self.command, self.answer, self.type, self.undo, self.save, self.read]
        for act in self.random.choices(acts, weights=[4, 2, 5, 3, 3, 2, 1], k=STEPS):
            print(act.__name__, self.shown, self.base, self.view, self.aside, sep="\n  ")
            await act()
            assert self.holder.text == render(self.shown)
            assert self.holder.saved_text == render(self.saved)
            assert bool(self.waiting()) == bool(self.offer[1])
        await self.read()
        if self.offer[1]:
            await self.session.prompt("/accept")
        assert self.holder.text == render(self.view)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MERGE_SEEDS", "1"))))
@pytest.mark.parametrize("kind", HOLDERS)
@pytest.mark.parametrize(("mode", "story"), [("ask", Story), ("draft", DraftStory)], ids=["ask", "draft"])
async def test_any_order_gives_the_exact_text_and_the_model_is_told(
    model, world, launch, mode, story, kind, seed
):
    world.write(NAME, render(START))
    holder = HOLDERS[kind](world, mode)
    session = await holder.start(launch)
    try:
        await story(model, holder, session, f"{kind} {seed}").run()
    finally:
        await holder.close()
