"""What is stored stays in proportion to the work."""

import random
import sqlite3

import pytest

from acp_server import events as ev
from acp_server.store import log, schema, texts
from acp_server.text import digest
from tests.support.model import call

_STORED = "SELECT (SELECT total(length(body)) FROM events) + (SELECT total(length(data)) FROM texts)"


def _bundle(separator):
    dice = random.Random(1)
    return "".join(f"function f{n}(a){{return a+{n}+{dice.random()}}};{separator}" for n in range(8000))


@pytest.mark.parametrize("mode", ["ask", "draft"])
@pytest.mark.parametrize("separator", ["", "\n"], ids=["one line", "many lines"])
async def test_a_small_edit_of_a_large_file_stores_little_and_can_be_undone(
    model, world, launch, mode, separator
):
    first = f"/*! licence */\n{_bundle(separator)}\n//# map\n"
    world.write("bundle.js", first)
    session = await (await launch()).new(mode=mode)
    model.script(call("read_file", path="bundle.js"), "Done.")
    await session.prompt("Look")
    sizes = []
    for n in (777, 7000, 20):
        model.script(call("edit_file", path="bundle.js", old_text=f"a+{n}+", new_text=f"a-{n}+"), "Done.")
        await session.prompt("Subtract")
        assert f"a-{n}+" in world.read("bundle.js")
        sizes.append(world.sql(_STORED)[0][0])
    assert sizes[-1] - sizes[0] < 20_000

    again = await (await launch()).load(session.id)
    for _ in sizes:
        await again.prompt("/undo")
    assert world.read("bundle.js") == first


@pytest.mark.parametrize("seed", range(4))
def test_every_version_of_large_files_reads_back_exactly(seed):
    dice, db = random.Random(seed), sqlite3.connect(":memory:", isolation_level=None)
    db.executescript(schema.TABLES)
    log.append(db, "s", [ev.Started("cli", "/", "/")])
    # The files start alike, repeat themselves, and one holds bytes that are not UTF-8.
    files = ["same\n" * 2000 + filler * 40_000 for filler in ("ab", "é😀", "\udcff\0")]
    versions = {}
    for _ in range(150):
        text = files[which := dice.randrange(len(files))]
        at = dice.choice((0, len(text), dice.randrange(len(text))))
        files[which] = text = (
            text[:at] + dice.choice(("", "ab", "x\n", "😀")) + text[at + dice.randrange(4) :]
        )
        versions[digest(text)] = text
        texts.put(db, "s", digest(text), text)
    assert dict(texts.of_session(db, "s")) == versions
