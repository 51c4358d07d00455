import re
import sqlite3
from contextlib import closing

import pytest

from acp_server.errors import BatonError
from acp_server.store import health, texts
from tests.cli.manage.seeding import ids, report, seed


@pytest.fixture
def path(world):
    for number in range(30):
        seed(world, f"s{number}", f"prompt{number}x " + "filler " * 200, title=f"Title {number}")
    world.sql("INSERT INTO grants VALUES (1, '/shop', 'shell', 'make', 0)")
    world.sql("UPDATE sessions SET pinned = 1 WHERE id = 's1'")
    return world.home / "state.db"


def wipe_a_page(data):
    start = data.rindex(b'"text":"prompt15x') // 4096 * 4096
    return data[:start] + b"\xff" * 4096 + data[start + 4096 :]


def spoil_an_event(data):
    return data.replace(b'"text":"prompt15x', b"\xff\xff\xff\xff\xff\xff\xff\xffprompt15x")


@pytest.mark.parametrize("damage", [wipe_a_page, spoil_an_event, lambda data: data[:-4096]])
async def test_what_can_be_read_is_salvaged_and_the_damaged_file_is_kept(world, model, path, damage):
    assert await health.check(world.home) == []
    path.write_bytes(damaged := damage(path.read_bytes()))
    assert "is damaged" in (await health.check(world.home))[0].summary
    account = await health.salvage(world.home)
    assert world.path(re.search("kept as (.*)", account)[1]).read_bytes() == damaged
    assert await health.check(world.home) == [] and path.stat().st_mode & 0o077 == 0
    rows = {row["id"]: row for row in report(world, "sessions", "list", "--limit", 50)}
    assert len(rows) >= 27 and rows["s1"]["pinned"] and rows["s20"]["title"] == "Title 20"
    assert ids(world, "search", "prompt20x") == ["s20"]
    assert report(world, "grants", "list")[0]["scope"] == "make"


async def test_a_file_that_is_no_database_is_set_aside(world, path):
    path.write_bytes(b"not a database" * 500)
    assert "recovered 0 sessions" in await health.salvage(world.home)
    assert [p.read_bytes()[:3] for p in world.home.glob("state.damaged-*.db")] == [b"not"]
    assert ids(world, "list") == []


async def test_a_store_in_use_is_not_touched(world, path):
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("SELECT * FROM sessions").fetchall()
        with pytest.raises(BatonError, match="another process has it open"):
            await health.salvage(world.home)
    assert [p.name for p in world.home.iterdir() if p.name != "run"] == ["state.db"]


async def test_a_newer_store_is_not_repaired(world, path):
    world.sql("PRAGMA user_version = 99")
    with pytest.raises(BatonError, match="newer Baton"):
        await health.salvage(world.home)


@pytest.mark.parametrize(
    "damage",
    [
        lambda row: row[:-6] + b"\xff" * 6,
        lambda row: row.replace(b'"head":7', b'"head":6'),
        lambda row: row.replace(b'"base":"first"', b'"base":"f1rst"'),
        lambda row: row.replace(b'"ends"', b"\0\0\0\0\0\0"),
    ],
    ids=["its data", "a number", "its base", "its header"],
)
async def test_a_damaged_version_of_a_file_is_found_and_harms_no_other(world, path, damage):
    first = "".join(f"line {number:04}\n" for number in range(9000))
    second, third = (first.replace("line 7500", word) for word in ("second", "third"))
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        texts.put(db, "s1", "first", first)
        texts.put(db, "s1", "second", second)
        (row,) = db.execute("SELECT data FROM texts WHERE digest = 'second'").fetchone()
        db.execute("UPDATE texts SET data = ? WHERE digest = 'second'", (damage(row),))
        texts.put(db, "s1", "third", third)
    assert (await health.check(world.home))[0].reason == "1 file version cannot be read"
    await health.salvage(world.home)
    assert await health.check(world.home) == []
    with closing(sqlite3.connect(path)) as db:
        assert dict(texts.of_session(db, "s1")) == {"first": first, "third": third}
