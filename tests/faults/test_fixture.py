"""Every store in stores/ opens whole in this version. make_fixture.py writes one for a new version."""

import json
import lzma
from itertools import takewhile
from typing import get_args

import msgspec
import pytest

from acp_server.events import Event
from acp_server.store.schema import VERSION
from tests.cli.manage.seeding import ids, ok, report, seed
from tests.faults.make_fixture import FOLDER, PRICES, STORES
from tests.support.acp import HOLD

VERSIONS = range(1, VERSION + 1)
TITLES = {"Every kind of event", "Compacted #2", "Imported from another home"}
TITLES |= {"Killed in a reply", "Killed in a command", "Waiting for approval"}
LATER_TITLES = {"In the background", "Review of the changes since main", "Edit a long line"}
IS_JSON = "hex(substr(body, 1, 1)) = '7B'"  # a large plan is compressed


def restore(world, version=VERSION):
    """The store as it was written, but for the folder and the model's address, which become this world's."""
    world.home.mkdir(mode=0o700)
    world.write(world.home / "state.db", lzma.decompress((STORES / f"{version}.db.xz").read_bytes()))
    world.write("prices.py", PRICES)
    ((body,),) = world.sql("SELECT body FROM events WHERE kind = 'model_set' LIMIT 1")
    folders = (str(FOLDER), str(world.folder))
    replace = f"UPDATE events SET body = CAST(replace(CAST(body AS TEXT), ?, ?) AS BLOB) WHERE {IS_JSON}"
    for change in (folders, (json.loads(body)["model"]["base_url"], world.model.url)):
        world.sql(replace, *change)
    world.sql(
        "UPDATE sessions SET root = replace(root, ?1, ?2), workspace = replace(workspace, ?1, ?2)", *folders
    )


def test_this_versions_store_has_every_kind_of_event_and_todays_tables(world):
    advice = "raise the store's VERSION, convert older stores, and run `python -m tests.faults.make_fixture`"
    tables = "SELECT sql FROM sqlite_schema ORDER BY name"
    seed(world, "new")
    todays = world.sql(tables)
    world.home.rename(world.folder / "new")
    restore(world)
    assert world.sql(tables) == todays, advice
    kinds = {kind for (kind,) in world.sql("SELECT kind FROM events")}
    assert kinds == {kind.__struct_config__.tag for kind in get_args(Event)}, advice


@pytest.mark.parametrize("version", VERSIONS)
def test_it_is_listed_searched_and_exported_whole(world, version):
    restore(world, version)
    written = world.sql(
        f"""SELECT session, body, life FROM events WHERE kind != 'imported'
        AND session NOT IN (SELECT session FROM events WHERE NOT {IS_JSON}) ORDER BY seq"""
    )
    rows = {row["title"]: row for row in report(world, "sessions", "list")}
    assert rows.keys() - LATER_TITLES == TITLES and rows["Every kind of event"]["pinned"]
    assert rows["Every kind of event"]["id"] in ids(world, "search", "aardvark")
    assert rows["Every kind of event"]["id"] in ids(world, "search", "合计")
    assert [grant["scope"] for grant in report(world, "grants", "list")] == ["touch"]
    assert "Which currency?" in ok(world.run("audit", "--limit", 100))
    for session in {session for session, _, _ in written}:
        lines = ok(world.run("sessions", "export", "--format", "jsonl", session)).splitlines()
        own = takewhile(lambda line: line["type"] == "event", map(json.loads, lines[1:]))  # sub-agents follow
        exported = [line["event"] for line in own]
        assert exported == [
            json.loads(body) for name, body, life in written if name == session and life != "draft"
        ]
    assert all(msgspec.json.decode(body, type=Event) for _, body, _ in written)


@pytest.mark.parametrize("version", VERSIONS[2:])
def test_what_it_holds_as_differences_is_exported_whole(world, version):
    restore(world, version)
    exported = ok(world.run("sessions", "export", "--format", "jsonl", "Edit a long line"))
    first = "".join(f"var v{number};" for number in range(9000))
    last = first.replace("var v5;", "let v5;").replace("var v77;", "let v77;")
    assert (exported.count(first), exported.count(last)) == (2, 2), "each is in a plan, and a version"


@pytest.mark.parametrize("version", VERSIONS)
async def test_each_session_loads_and_goes_on(world, model, launch, version):
    restore(world, version)
    rows = {row["title"]: row["id"] for row in report(world, "sessions", "list")}
    (waiting,) = report(world, "approvals", "list")
    ok(world.run("approvals", "accept", waiting["id"]))
    assert world.read("prices.py") == PRICES.replace("+ 1", "+ 2")
    editor, model.otherwise, shown, sent = await launch(answer=HOLD), "Going on.", {}, {}
    for title, name in rows.items():
        shown[title] = (session := await editor.load(name)).text
        assert (await session.prompt("Go on")).stop == "end_turn"
        sent[title] = model.last.text
    assert "The total is mended. 合计已修复。" in shown["Every kind of event"] and shown[
        "Killed in a reply"
    ].endswith("Half")
    assert (
        "mind the taxes" in sent["Every kind of event"] and "to take back" not in sent["Every kind of event"]
    )
    assert "Earlier in this session" in sent["Compacted #2"] and "begun" in sent["Killed in a command"]
    assert "prices.py: applied" in sent["Waiting for approval"]
