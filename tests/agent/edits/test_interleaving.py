"""The agent, typing, saves, editor undo and commands in a random order, against the exact text expected.

MERGE_SEEDS=50 tries more orders.
"""

import os
import random

import pytest

from tests.agent.edits.holders import HOLDERS, NAME
from tests.support.acp import ALLOW
from tests.support.model import call
from tests.support.sources import BODIES, METHODS, START, changed, differing, quoted, render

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


@pytest.mark.parametrize("seed", range(int(os.environ.get("MERGE_SEEDS", "1"))))
@pytest.mark.parametrize("kind", HOLDERS)
async def test_any_order_gives_the_exact_text_and_the_model_is_told(model, world, launch, kind, seed):
    world.write(NAME, render(START))
    holder = HOLDERS[kind](world)
    session = await holder.start(launch)
    try:
        await Story(model, holder, session, f"{kind} {seed}").run()
    finally:
        await holder.close()
