"""Calls in other agents' words, patches, placeholders, syntax errors and loops, through the real command."""

import json

from tests.support.model import call
from tests.support.steps import edit, read, shell, turn, write

SOURCE = "import os\n\n\ndef a():\n    return 1\n\n\ndef c():\n    return 1\n"
CHANGE_C = "*** Update File: m.py\n@@ def c():\n-    return 1\n+    return 3"
CHANGED = SOURCE[:-2] + "3\n"


def patch_text(*parts):
    return "\n".join(["*** Begin Patch", *parts, "*** End Patch"])


def patch(*parts):
    return call("apply_patch", input=patch_text(*parts))


async def test_other_agents_names_and_near_json_work(model, world, editor):
    world.write("m.py", SOURCE)
    edits = [{"old_string": "def a", "new_string": "def b"}, {"oldText": "def c", "newText": "def d"}]
    await turn(
        await editor.new(),
        call("Read", file_path="m.py", start_line=4, end_line=4)
        + call("Grep", pattern="IMPORT", context=99, **{"-i": True})
        + call("read_file", "```json\n{path: 'm.py', limit: -5, // one\n}\n```")
        + call("Bash", command="echo ran", timeout=30_000, description="Say so")
        + call("shell", command=["echo", "a  $b"], timeout=0),
        call("str_replace_editor", command="str_replace", path="m.py", old_str="os", new_str="sys"),
        call("MultiEdit", file_path="m.py", edits=edits),
    )
    line, found, first, ran, words = model.last.all_results[:5]
    assert line.startswith("4\tdef a():\n\n[Lines 4-4") and "m.py:9-" in found
    assert first.startswith("1\timport os\n\n[Lines 1-1") and (ran, words) == ("ran", "a  $b")
    assert world.read("m.py") == SOURCE.replace("os", "sys").replace("a(", "b(").replace("c(", "d(")


async def test_what_is_unknown_doubled_or_cut_off_does_not_run(model, world, editor):
    calls = (
        shell("touch made", dry_run=True)
        + call("write_file", path="made", file_path="other", content="x")
        + call("write_file", '{"path": "made", "content": "half')
    )
    assert await turn(await editor.new(), calls) == 0
    unknown, doubled, cut = model.last.results
    assert "`dry_run`" in unknown and "twice" in doubled and "cut off" in cut and not world.exists("made")


async def test_appending_keeps_the_file_and_is_no_leave_to_overwrite_it(world, editor):
    path = world.write("log.txt", b"one\r\ntwo\r\n")
    session = await editor.new(mode="accept-edits")
    assert await turn(session, call("write_file", path="log.txt", content="three\n", append=True)) == 0
    assert path.read_bytes() == b"one\r\ntwo\r\nthree\r\n"
    assert await turn(session, write("log.txt")) == 1


async def test_a_patch_is_one_approval_and_one_undo(model, world, editor):
    files = {"m.py": SOURCE, "old.txt": "a\nb", "junk.txt": "junk\n"}
    for name, text in files.items():
        world.write(name, text)
    moved = "*** Update File: old.txt\n*** Move to: sub/new.txt\n@@\n a\n-b\n+c"
    step = patch(CHANGE_C, "*** Add File: n.json\n+{,}", moved, "*** Delete File: junk.txt")
    session = await editor.new()
    assert await turn(session, step) == 1
    assert [world.read(name) for name in ("m.py", "n.json", "sub/new.txt")] == [CHANGED, "{,}\n", "a\nc"]
    assert not world.exists("old.txt") and not world.exists("junk.txt")
    assert model.last.results[0].count(": applied") == 5 and "syntax error at line 1" in model.last.results[0]
    await session.prompt("/undo")
    assert {name: world.read(name) for name in files} == files and not world.exists("sub/new.txt")


async def test_a_patch_with_one_bad_part_changes_nothing(model, world, editor):
    world.write("m.py", SOURCE)
    calls = (
        patch("*** Add File: new.txt\n+x", "*** Update File: m.py\n-    return 1\n+    return 3"),
        patch(CHANGE_C, "*** Delete File: m.py"),
        call("apply_patch", input=f"*** Begin Patch\n{CHANGE_C}"),
    )
    assert await turn(await editor.new(), *calls) == 0
    twice, clash, cut = model.last.all_results
    assert "lines 5, 9" in twice and "Split it" in clash and "cut off" in cut
    assert world.read("m.py") == SOURCE and not world.exists("new.txt")


async def test_a_patch_sent_through_the_shell_is_an_edit(world, editor):
    world.write("sub/m.py", SOURCE)
    command = f"cd sub && apply_patch <<'EOF'\n{patch_text(CHANGE_C)}\nEOF"
    assert await turn(await editor.new(mode="accept-edits"), shell(["bash", "-lc", command])) == 0
    assert world.read("sub/m.py") == CHANGED


def test_gpt_models_are_offered_patches_and_may_still_edit(model, world):
    world.write("m.py", SOURCE)
    model.script(edit("m.py", "os", "sys"), "Done.")
    world.run("chat", "--yes", "Go", env={"BATON_MODEL": "gpt-5-mini"})
    offered = {tool["function"]["name"] for tool in model.last.body["tools"]}
    assert offered & {"apply_patch", "edit_file", "write_file"} == {"apply_patch"}
    assert "sys" in world.read("m.py")


def test_a_role_rules_the_real_tool_under_any_name(model, world):
    world.write("m.py", SOURCE)
    (world.home / "roles").mkdir(parents=True, exist_ok=True)
    (world.home / "roles/careful.toml").write_text(
        '[tools]\nedit_file = "deny"\nshell = "deny"\nread_file = "ask"\nwrite_file = "allow"\n'
    )
    model.script(
        call("Edit", path="m.py", old_string="os", new_string="sys")
        + call("MultiEdit", path="m.py", edits=[{"old_string": "os", "new_string": "sys"}])
        + patch("*** Add File: first.txt\n+x", CHANGE_C)
        + shell(["apply_patch", patch_text(CHANGE_C)])
        + call("Bash", command="touch ran"),
        call("Read", file_path="m.py"),
        patch("*** Add File: allowed.txt\n+x"),
        "Done.",
    )
    done = world.run("chat", "--role", "careful", "--json", "Go")
    *forbidden, asked, _ = model.last.all_results
    assert all("There is no tool" in result for result in forbidden) and "Not run" in asked
    assert [one["kind"] for one in json.loads(done.stdout)["approvals"]] == ["access"]
    assert world.read("m.py") == SOURCE and world.exists("allowed.txt") and not world.exists("first.txt")


async def test_a_placeholder_never_replaces_code(model, world, editor):
    world.write("m.py", SOURCE)
    steps = (
        write("m.py", "import sys\n# ... existing code ...\n"),
        edit("m.py", "def a():\n    return 1", "def a():\n    # rest of the function unchanged"),
        patch("*** Update File: m.py\n def c():\n-    return 1\n+    # ... same as before"),
    )
    assert await turn(await editor.new(), read("m.py"), *steps) == 0
    assert all("placeholder" in result for result in model.last.all_results[1:])


async def test_only_new_syntax_errors_are_told(model, world, editor):
    world.write("m.py", SOURCE)
    steps = edit("m.py", "def c():", "def c(:"), edit("m.py", "import os", "import os\nimport re")
    await turn(await editor.new(), *steps)
    broke, later = model.last.all_results
    assert "syntax error at line 8" in broke and "syntax" not in later


async def test_the_file_that_was_meant_is_suggested(model, world, editor):
    world.write("src/shop/cart.py", SOURCE)
    await turn(await editor.new(), read("shop/cart.py") + edit("lib/carts.py", "os", "sys"))
    assert all("did you mean src/shop/cart.py?" in result for result in model.last.results)


async def test_a_patch_in_a_draft_is_seen_by_later_reads(model, world, editor):
    world.write("m.py", SOURCE)
    moved = CHANGE_C.replace("m.py", "m.py\n*** Move to: src/n.py")
    model.script(patch(moved), read("src") + read("src/n.py", offset=9) + read("m.py"), "Done.")
    await (await editor.new(mode="draft")).prompt("Go")
    assert (
        model.last.results[:2] == ["n.py", "9\t    return 3\n"] and "does not exist" in model.last.results[2]
    )
    assert world.read("src/n.py") == CHANGED and not world.exists("m.py")
