import os
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from acp_server import events as ev
from acp_server.cli.manage import output
from tests.cli.manage.seeding import ids, ok, refused, report, seed
from tests.support.acp import HOLD
from tests.support.model import Gate, call, say
from tests.support.world import until


def test_list_shows_the_latest_first_and_says_when_it_is_cut(world):
    for number in range(3):
        seed(world, f"s{number}", f"Prompt {number}", title=f"Title {number}", days=3 - number)
    seed(world, "helper", source="tool", parent="s2")
    assert [
        re.split(r"  +", line) for line in ok(world.run("sessions", "list", "--limit", 2)).splitlines()
    ] == [
        ["Title", "Preview", "Last Active", "ID"],
        ["Title 2", "Prompt 2", "1d ago", "s2"],
        ["Title 1", "Prompt 1", "2d ago", "s1"],
        ["… more not shown (use --limit 4 to see more)"],
    ]
    assert "more not shown" not in ok(world.run("sessions"))
    assert ids(world, "list", "--source", "tool") == ["helper"]


def test_wide_text_lines_up_and_escapes_stay_text(world):
    seed(world, "id-1", "\x1b[2Jwipe\x9b\u202e", title="支付 👩‍💻 flow")
    seed(world, "id-2", "長" * 90, title="plain")
    shown = ok(world.run("sessions", "list"))
    assert len({wcswidth(line[: line.index("id-")]) for line in shown.splitlines()[1:]}) == 1
    for text in (
        shown,
        *(ok(world.run("sessions", *w.split())) for w in ("list --json", "show id-1", "export id-1")),
    ):
        assert "wipe" in text and not re.search("[\x1b\x9b\u202e]", text)


@given(st.text(st.sampled_from("a 支é🚀\u0301\u200d…")), st.integers(2, 12))
def test_cut_text_fits_and_is_the_start_of_the_whole(text, most):
    kept = output.cut(text, most)
    assert wcswidth(kept) <= most and text.startswith(kept.removesuffix("…"))


def test_a_workspace_is_named_by_folder_or_path(world):
    shop, twin, other_twin = (world.repository(name) for name in ("shop", "a/twin", "b/twin"))
    for name, root in (("in-shop", shop), ("in-a", twin), ("in-b", other_twin)):
        seed(world, name, root=root)
    (shop / "src").mkdir()
    assert ids(world, "list", "--workspace", "Shop") == ["in-shop"]
    assert ids(world, "list", "--workspace", ".", cwd=shop / "src") == ["in-shop"]
    assert str(other_twin) in refused(world.run("sessions", "list", "--workspace", "twin"), 2)
    assert "No workspace" in refused(world.run("sessions", "list", "--workspace", "nowhere"))


def test_a_compacted_line_is_listed_once_under_its_newest_id(world):
    seed(world, "old", title="my project #2", more=[ev.Compacted("new", "Notes")])
    seed(world, "chat", source="telegram")
    assert ids(world, "list", "--source", "cli") == ["new"]
    assert report(world, "sessions", "show", "old")["lineage"] == ["old", "new"]
    totals = report(world, "sessions", "stats")
    assert (totals["sessions"], totals["messages"], totals["by_source"]["telegram"]["messages"]) == (2, 4, 2)
    assert totals["bytes"] == (world.home / "state.db").stat().st_size


async def test_running_and_waiting_sessions_are_marked_and_kept(world, model, launch):
    editor, gate = await launch(answer=HOLD), Gate()
    model.script(say("Half") + gate, call("write_file", path="new.txt", content="x"))
    running = await editor.new()
    running.start("One")
    await until(lambda: gate.reached)
    (await editor.new()).start("Two")
    await editor.question()
    shown = ok(await world.arun("sessions", "list"))
    assert re.search("Two +◆ waiting", shown) and re.search("One +● running", shown)
    assert "a turn is running" in refused(await world.arun("sessions", "delete", "--yes", running.id))
    assert "No sessions" in ok(await world.arun("sessions", "prune", "--older-than", "0", "--yes"))


def test_rename_move_and_archive(world):
    seed(world, "abc1")
    seed(world, "abc2")
    ok(world.run("sessions", "rename", "abc1", "New\u200b", "name"))
    assert "abc1" in refused(world.run("sessions", "rename", "abc2", "New name"), 2)
    ok(world.run("sessions", "move", "New name", other := world.repository("other")))
    ok(world.run("sessions", "archive", "abc2"))
    assert [(row["title"], row["root"]) for row in report(world, "sessions", "list")] == [
        ("New name", str(other))
    ]
    assert ids(world, "list", "--archived") == ["abc2"]
    ok(world.run("sessions", "unarchive", "abc2"))
    assert len(ids(world, "list")) == 2


def test_the_sweep_archives_idle_sessions_but_not_pinned_ones(world):
    seed(world, "idle", days=40)
    seed(world, "kept", days=40)
    ok(world.run("sessions", "pin", "kept"))
    world.configure("[session]\narchive_after_days = 30\n")
    assert ids(world, "list") == ["kept"]


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("show nope", 1, "No session 'nope'"),
        ("show abc", 2, "abc2"),
        ("show \udcff", 2, "UTF-8"),
        ("move abc1 /no/such/folder", 2, "does not exist"),
        ("list --limit 0", 2, "whole number"),
        ("list --source pigeon", 2, "telegram"),
        ("prune --older-than soon", 2, "neither an age"),
        ("prune --older-than 6m --yes", 2, "neither an age"),
        ("delete --yes abc1 nope", 1, "No session 'nope'"),
        ("export", 2, "--all"),
        ("import missing.jsonl", 1, "missing.jsonl"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(world, words, code, cause):
    seed(world, "abc1")
    seed(world, "abc2")
    assert cause in refused(world.run("sessions", *words.split()), code)
    assert world.sql("SELECT count(*) FROM sessions") == [(2,)]


def test_a_closed_pipe_is_quiet(world):
    seed(world, "s", reply="long " * 50_000)
    for words in (["list"], ["export", "s"]):
        reader, writer = os.pipe()
        os.close(reader)
        process = world.start("sessions", *words, stdout=writer)
        os.close(writer)
        assert (process.stderr.read(), process.wait()) == ("", 141)


def test_delete_asks_and_then_leaves_nothing(world):
    seed(world, "kept", "an ordinary prompt")
    seed(world, "doomed", "zebrasecret", "zebrasecret " + os.urandom(500_000).hex(), title="quaggatitle")
    seed(world, "doomed-helper", "zebrasecret", source="tool", parent="doomed")
    assert len(ids(world, "search", "zebrasecret")) == 2
    assert world.run("sessions", "delete", "doomed", stdin="n\n").returncode == 1
    assert "--yes" in world.run("sessions", "delete", "doomed").stderr
    assert (world.home / "state.db").stat().st_size > 1_000_000
    assert world.run("sessions", "delete", "doomed", stdin="y\n").returncode == 0
    left = b"".join(path.read_bytes() for path in world.home.rglob("*") if path.is_file())
    assert not re.search(b"brasecret|aggatitle|doomed", left) and len(left) < 200_000
    assert ids(world, "search", "ordinary") == ["kept"]


def test_prune_takes_only_what_is_old_and_unpinned(world):
    for name, days in (("old", 100), ("pinned", 100), ("middle", 40), ("fresh", 1)):
        seed(world, name, days=days)
    seed(world, "helper-of-fresh", source="tool", parent="fresh", days=100)
    ok(world.run("sessions", "pin", "pinned"))
    assert ids(world, "prune", "--older-than", "4w", "--dry-run") == ["middle", "old"]
    assert world.run("sessions", "prune", stdin="\n").returncode == 1
    assert "Deleted 1 session" in ok(world.run("sessions", "prune", "--yes"))
    assert {name for (name,) in world.sql("SELECT id FROM sessions")} == {
        "pinned",
        "middle",
        "fresh",
        "helper-of-fresh",
    }


async def test_prune_leaves_a_draft_that_waits_for_its_review(world, model):
    model.script(call("write_file", path="new.txt", content="work\n"), "Done.")
    assert "waits for review" in (await world.arun("chat", "--mode", "draft", "Write it")).stderr
    assert world.sql("SELECT drafted FROM sessions") == [(1,)] and not world.exists("new.txt")
    assert "No sessions" in ok(await world.arun("sessions", "prune", "--older-than", "0", "--yes"))


@pytest.mark.parametrize("words", ["list", "stats", "search hello"])
def test_reports_load_neither_the_engine_nor_rich(world, words):
    seed(world, "s")
    done = world.execute(sys.executable, "-X", "importtime", "-m", "acp_server", "sessions", *words.split())
    assert done.returncode == 0 and "acp_server.store" in done.stderr
    assert not re.search(r"acp_server\.(agent|models|tools)|\| +(rich|httpx2|wcwidth)\n", done.stderr)
