"""Runs every surface at once on shared sessions, kills them at random, and checks what is left.

    python -m tests.faults.harness --kills 1000 --seed 1

The seed fixes the choices of each user and of the model. The system's scheduling is not fixed, so a
failing round keeps its folder, with the store, the files and the logs.
"""

import argparse
import asyncio
import itertools
import json
import logging
import os
import shutil
import signal
import sys
import tempfile
import time
import zlib
from collections import Counter
from contextlib import suppress
from random import Random

from acp_server.gateway.control import running_pid
from acp_server.resident import workers
from tests.faults import checks, users
from tests.faults.buffer import Buffer
from tests.faults.checks import Answer, Outcome
from tests.faults.script import FILES, LAST, ORIGINAL, PROMPT, RUNS, Script
from tests.support.model import ScriptedModel
from tests.support.world import BATON, World

ONE_OF_EACH = (
    users.acp,
    users.panel,
    users.lsp,
    users.terminal,
    users.gateway,
    users.chat,
    users.approvals,
    users.tasks,
)
FURTHER = (users.panel, users.acp, users.chat, users.terminal)
DIALECTS = ("openai", "anthropic", "responses")
WRITERS, KILLS_A_ROUND = len(ONE_OF_EACH), 100
_CRASHES = ("Traceback", "failed unexpectedly", "Cannot use the session store", "Fatal Python error")


class Run:
    """One round: a fresh home and workspace, and the processes that live and die in them."""

    def __init__(self, world, seed, kills, writers):
        self.world, self.outcome, self.sessions = world, Outcome(), []
        self.longest_life = writers * 1.5  # seconds
        self._seed, self._kills, self._writers = seed, kills, writers
        self._random, self._numbers = Random(f"{seed} kills"), itertools.count(1)
        self._living, self._enough = set(), asyncio.Event()
        self._errors = world.folder / "stderr.log"
        for path in FILES:
            world.write(path, "".join(f"{line}\n" for line in ORIGINAL))
        world.commit()
        self.buffer = Buffer(world.path(FILES[0]), self.outcome)
        world.model.otherwise = Script(Random(f"{seed} model"), self.outcome.prompts)

    async def play(self):
        self.world.use(self._random.choice(DIALECTS))
        for mode in itertools.islice(itertools.cycle(("ask", "draft")), self._writers // 2 + 1):
            done = await self.world.arun("chat", "--json", "--mode", mode, f"{self.new_prompt()} {LAST}")
            assert done.returncode == 0, done.stderr
            self.sessions.append(json.loads(done.stdout)["session_id"])
        cast = itertools.islice(itertools.chain(ONE_OF_EACH, itertools.cycle(FURTHER)), self._writers)
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._use(user, Random(f"{self._seed} {n}"))) for n, user in enumerate(cast)
            ]
            await self._enough.wait()
            for task in tasks:
                task.cancel()
        await self.world.arun("gateway", "stop")
        self.buffer.save()
        await self._prompt_each_session_again()
        return self._gather()

    async def _use(self, user, random):
        while True:
            life = users.Life(self, user.__name__, random)
            try:
                await user(life)
                code = await life.process.wait() if life in self._living else 0
                refused = code == 1 and user in (
                    users.chat,
                    users.approvals,
                    users.tasks,
                )  # cancelled, cut off or late
                if code and not (life.killed or refused or (code == 3 and user is users.chat)):
                    self.outcome.crashes.append(f"{life.kind} ended by itself with {code}")
            finally:
                if life in self._living:
                    self._living.remove(life)
                    _kill(life.process)
                await life.end()

    async def start(self, life, words):
        with self._errors.open("ab") as errors:
            process = await asyncio.create_subprocess_exec(
                BATON,
                *words,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=errors,
                cwd=self.world.root,
                env=self.world.environment(),
                start_new_session=True,
                limit=1 << 27,
            )
        self._living.add(life)
        return process

    def kill(self, life):
        if life in self._living and not life.killed and not self._enough.is_set() and _kill(life.process):
            life.killed = True
            self._count_kill(life.kind)

    def kill_workers(self):
        for folder in workers.folders(self.world.home):
            with suppress(ProcessLookupError):
                if not self._enough.is_set() and (pid := running_pid(folder)):
                    os.kill(pid, signal.SIGKILL)
                    self._count_kill("worker")

    def _count_kill(self, kind):
        self.outcome.kills[kind] += 1
        if self.outcome.kills.total() >= self._kills:
            self._enough.set()

    def new_prompt(self):
        return f"prompt-{next(self._numbers)}"

    def hear(self, text):
        self.outcome.prompts.update(PROMPT.findall(text))
        if any(sign in text for sign in _CRASHES):
            self.outcome.crashes.append(text[:1000])

    def choose_answer(self, random, whole=False):
        """An answer to something that waits, recorded as sent."""
        if not (waiting := self.world.sql("SELECT id, undecided FROM approvals WHERE undecided IS NOT NULL")):
            return None
        approval, undecided = random.choice(waiting)
        numbers = json.loads(undecided)
        chosen = None if whole else tuple(random.sample(numbers, random.randint(1, len(numbers))))
        self.send(answer := Answer(approval, chosen, random.random() < 0.8))
        return answer

    def send(self, answer):
        """The moments after an acceptance matter most, so some kills are aimed at whoever carries it out."""
        self.outcome.answers_sent.append(answer)
        if answer.accept and self._random.random() < 0.15:
            ((session,),) = self.world.sql("SELECT session FROM approvals WHERE id = ?", answer.approval)
            query = """SELECT json_extract(CAST(body AS TEXT), '$.prompt.process')
                FROM events JOIN sessions ON seq = turn_seq WHERE id = ?"""
            holders = [int(name.partition("-")[0]) for (name,) in self.world.sql(query, session) if name]
            for life in self._living:
                if life.process.pid in holders or not holders:  # between turns, any may carry it out
                    life.kill_within(0.04)

    async def _prompt_each_session_again(self):
        for session in self.sessions:
            name = self.new_prompt()
            done = await self.world.arun("chat", "--session", session, f"{name} {LAST}")
            if done.returncode or name not in done.stdout:
                self.outcome.stuck_sessions.append(f"{session} does not go on: {done.stdout} {done.stderr}")

    def _gather(self):
        outcome, world = self.outcome, self.world
        for session, body in world.sql("SELECT session, body FROM events ORDER BY seq"):
            outcome.events.setdefault(session, []).append(json.loads(body))
        outcome.files = {
            str(path.relative_to(world.root)): path.read_text() for path in world.root.rglob("*.txt")
        }
        outcome.litter = [str(path) for path in world.root.rglob(".baton-*")]
        outcome.runs = [name for path in world.path(RUNS).glob("*.log") for name in path.read_text().split()]
        aside = {file["new"]["digest"] for event in outcome.of("drafted") for file in event.get("aside", ())}
        stored = world.sql("SELECT digest, data FROM texts")
        outcome.gave_way = "".join(zlib.decompress(data).decode() for name, data in stored if name in aside)
        outcome.refused_requests = list(world.model.problems)
        outcome.store_faults = store_faults(world)
        for text in (world.log, world.read(self._errors)):
            outcome.crashes += (text[at : at + 3000] for sign in _CRASHES if (at := text.find(sign)) >= 0)
        return outcome


def store_faults(world):
    rows = world.sql("PRAGMA integrity_check") + world.sql("PRAGMA foreign_key_check")
    return [str(row) for row in rows if row != ("ok",)]


def _kill(process):
    """Not `process.kill`, which may reap the child behind asyncio's back."""
    with suppress(ProcessLookupError):
        if process.returncode is None:
            os.kill(process.pid, signal.SIGKILL)
            return True
    return False


def play(folder, seed, kills, writers=WRITERS):
    async def one_round(world):
        world.configure("[tasks]\nidle_seconds = 5\n")  # for a worker that was still starting at the end
        try:
            return await Run(world, seed, kills, writers).play()
        finally:
            world.close()

    with ScriptedModel() as model:
        return asyncio.run(one_round(World(folder, model)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--writers", type=int, default=WRITERS, help="processes at once")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no gateway is left running
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # it warns of each write to a killed process
    totals, began = Counter(violations=0), time.monotonic()
    for done in range(0, args.kills, KILLS_A_ROUND):
        folder = tempfile.mkdtemp(prefix="baton-faults-")
        outcome = play(folder, f"{args.seed}.{done}", min(KILLS_A_ROUND, args.kills - done), args.writers)
        complaints = checks.complaints(outcome)
        totals.update(checks.figures(outcome), violations=len(complaints))
        print(
            f"{totals['kills']} kills, {time.monotonic() - began:.0f} s", *complaints, sep="\n  ", flush=True
        )
        if complaints:
            print(f"  kept in {folder}", flush=True)
        else:
            shutil.rmtree(folder, ignore_errors=True)
    print(*(f"{count:8,}  {name}" for name, count in sorted(totals.items())), sep="\n")
    return bool(totals["violations"])


if __name__ == "__main__":
    sys.exit(main())
