"""Putting sessions straight into a store, and reading what the commands print."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

from acp_server import events as ev
from acp_server.messages import Reply, Text
from acp_server.store import log
from acp_server.store.database import Store

DAY = 86400


def exchange(prompt, reply="Done.", turn="t1"):
    return [
        ev.TurnStarted(ev.Prompt(turn, (Text(prompt),))),
        ev.Replied(Reply(reply)),
        ev.TurnEnded(turn, "completed"),
    ]


def in_store(home, work):
    """The result of `await work(store)`, from a test that may itself be async."""

    async def run():
        store = Store(home)
        try:
            return await work(store)
        finally:
            await store.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()


def seed(
    world,
    name,
    prompt="Hello",
    reply="Done.",
    *,
    title="",
    source="cli",
    root=None,
    days=0,
    parent="",
    more=(),
):
    root = str(root or world.root)
    events = [ev.Started(source, root, root, parent=parent), *exchange(prompt, reply), *more]
    events += [ev.Titled(title, "user")] if title else []
    in_store(world.home, lambda store: store.write(log.append, name, events, at=time.time() - days * DAY))


def ok(done):
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout


def report(world, *words, **options):
    return json.loads(ok(world.run(*words, "--json", **options)))


def ids(world, *words, **options):
    return [entry["id"] for entry in report(world, "sessions", *words, **options)]


def refused(done, code=1):
    """The error block."""
    assert (done.returncode, done.stdout) == (code, ""), done
    assert done.stderr.startswith("✗ ") and "\nReason:\n" in done.stderr and "\nNext:\n" in done.stderr
    assert "unexpectedly" not in done.stderr
    return done.stderr
