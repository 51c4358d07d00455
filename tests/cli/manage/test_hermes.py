import json
import re
import sqlite3
from contextlib import closing

import pytest

from tests.cli.manage import hermes
from tests.cli.manage.seeding import ids, ok, refused, report

OLD_TABLES = """
CREATE TABLE sessions (id TEXT, source TEXT, started_at REAL, title TEXT, parent_session_id TEXT);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, timestamp);
"""


@pytest.mark.real
async def test_a_store_that_hermes_wrote_is_imported_and_resumed(world, model, launch):
    theirs = hermes.write_store(world.folder / "theirs")
    path = theirs.user / ".hermes/state.db"
    with closing(sqlite3.connect(path)) as db:
        records = db.execute("SELECT id, title, source FROM sessions ORDER BY started_at").fetchall()
    first, second, third, in_place, plain = records
    before = {file: file.read_bytes() for file in path.parent.glob("state.db*")}
    assert ok(world.run("sessions", "import", path)) == "Imported 3 sessions.\n"
    assert "3 already here" in ok(world.run("sessions", "import", path.parent))
    assert {file: file.read_bytes() for file in path.parent.glob("state.db*")} == before

    rows = report(world, "sessions", "list")
    assert [(row["id"], row["title"], row["source"]) for row in rows] == [plain, in_place, third]
    assert {row["root"] for row in rows} == {str(theirs.root)} and rows[1]["input_tokens"] > hermes.WINDOW
    assert report(world, "sessions", "show", first[1])["lineage"] == [first[0], second[0], third[0]]
    assert ids(world, "search", "正午") == [plain[0]]

    editor = await launch()
    for label, name in (("chain", first[0]), ("in place", in_place[0])):
        page = ok(world.run("sessions", "export", name))
        assert re.findall(r"^> (.* question \d+)$", page, re.M) == [
            hermes.question(label, n) for n in range(12)
        ]
        assert page.count("## Compacted") == 2
        model.script("Carrying on.")
        assert (await (await editor.load(name, theirs.root)).prompt("Go on")).stop == "end_turn"
        assert hermes.SUMMARY in model.last.text and "the tide turns" in model.last.text
        assert (
            model.last.text.count(f"{label} question 11") == 1 and f"{label} answer 3" not in model.last.text
        )


@pytest.mark.parametrize("dialect", ["openai", "anthropic", "responses"])
async def test_an_untidy_history_from_an_early_version_makes_a_valid_request(world, model, launch, dialect):
    def calls(*names):
        return json.dumps(
            [{"id": name, "function": {"name": "terminal", "arguments": '{"cut'}} for name in names]
        )

    picture = [
        {"type": "text", "text": "See \ud83d"},
        {"type": "image_url", "image_url": {"url": "file:///a.png"}},
    ]
    messages = [
        ("session_meta", None, None, None),
        ("assistant", "A report nobody asked for", None, None),
        ("user", "\0json:" + json.dumps(picture), None, None),
        ("assistant", None, calls("same", "lost"), None),
        ("tool", "first result", None, "same"),
        ("tool", "orphan", None, "unknown"),
        ("assistant", None, calls("same"), None),
        ("tool", b"second \xff result", None, "same"),
        ("assistant", "", '[{"name": "todo", "arguments": "{}"}]', None),
        ("tool", "third result", None, "anything"),
        ("assistant", None, calls("never"), None),
    ]
    path = world.folder / "state.db"
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(OLD_TABLES)
        db.execute(
            "INSERT INTO sessions VALUES ('odd/id', 'telegram', 5, NULL, NULL), ('bare', 'tui', 6, '', '')"
        )
        db.executemany("INSERT INTO messages VALUES (NULL, 'odd/id', ?, ?, ?, ?, 1700000000)", messages)
    assert "1 passed over" in ok(world.run("sessions", "import", path, "--in", world.root))
    world.use(dialect)
    model.script("Carrying on.")
    await (await (await launch()).load("odd/id")).prompt("Go on")
    assert [result.split()[0] for result in model.last.all_results] == [
        "first",
        "No",
        "second",
        "third",
        "No",
    ]


def test_another_database_is_refused(world):
    ok(world.run("sessions", "list"))
    assert "own store" in refused(world.run("sessions", "import", world.home), 2)
    copy = world.write("copy.db", (world.home / "state.db").read_bytes())
    assert "not one of Hermes's" in refused(world.run("sessions", "import", copy))


def test_a_store_that_is_in_use_is_imported_again_as_it_grows(world):
    path = world.folder / "state.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL;" + OLD_TABLES)
        db.execute("INSERT INTO sessions VALUES ('s', 'api_server', 5, 'Tides', NULL)")
        for word, outcome in (("ebb", "imported"), ("flood", "updated")):
            for role in ("user", "assistant"):
                db.execute(
                    "INSERT INTO messages (session_id, role, content) VALUES ('s', ?, ?)", (role, word)
                )
            assert report(world, "sessions", "import", path)[0]["outcome"] == outcome
            assert ids(world, "search", word) == ["s"]
    row = report(world, "sessions", "show", "Tides")
    assert (row["messages"], row["source"], row["root"]) == (4, "api-server", str(world.home / "imported"))
    assert (world.home / "imported").is_dir()
