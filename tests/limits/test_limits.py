"""Each stated limit, just within it and far past it, under a cap on memory and processor time."""

import asyncio
import json
import os
import re
from importlib import import_module
from pathlib import Path

import pytest
from acp import RequestError

from acp_server.acp.json_lines import LARGEST_MESSAGE
from acp_server.acp.server import MOST_OPEN_SESSIONS
from acp_server.agent.context.skills import MOST_SKILLS
from acp_server.models.stream import MAX_CALLS, MAX_REPLY_CHARACTERS
from acp_server.tools.shell.output import MAX_SPILL_BYTES
from acp_server.tools.tool import LONGEST_RESULT
from acp_server.workspace import instructions
from acp_server.workspace.files.disk import LARGEST_FILE, MOST_LINES
from tests.cli.manage.seeding import ok, refused
from tests.limits.conftest import MEMORY_CAP
from tests.support.acp import REJECT
from tests.support.model import Step, call, say

DEEP = 200_000


def sparse(world, name, size=2 * MEMORY_CAP):
    os.truncate(path := world.write(name, "text\n" * 1000), size)
    return path


def test_the_memory_cap_bites(world, capped):
    done = world.execute(
        capped[0], "-c", capped[2].partition("from acp_server")[0] + f"bytearray({MEMORY_CAP})"
    )
    assert "MemoryError" in done.stderr


async def test_a_message_at_the_limit_is_served_and_one_past_the_cap_is_skipped(editor):
    head = b'{"jsonrpc":"2.0","id":"big","method":"session/list","params":{"padding":"'
    editor._wire.conversation.excuse("big", "session/list")
    await editor.write(head.ljust(LARGEST_MESSAGE - 4, b"x") + b'"}}\n')
    assert (await editor.response("big"))["result"] == {"sessions": []}
    for _ in range(MEMORY_CAP >> 24):
        await editor.write(b"x" * (1 << 24))
    await editor.write(b"x\n")
    assert f"{LARGEST_MESSAGE:,}" in (await editor.response(None))["error"]["message"]
    assert await editor.sessions() == []


@pytest.mark.parametrize("opening", [b"[", b'{"a":'])
async def test_deep_json_is_refused(editor, opening):
    await editor.write(opening * DEEP + b"\n")
    assert (await editor.response(None))["error"]["code"] == -32700
    assert await editor.sessions() == []


@pytest.mark.parametrize("words", [("chat", "-"), ()])
def test_an_endless_prompt_is_refused(world, model, capped, words):
    done = world.execute("sh", "-c", 'yes | tr -d "\\n" 2>/dev/null | "$@"', "sh", *capped[:-1], *words)
    assert done.returncode == 2 and "the limit is" in done.stderr and not model.requests


async def test_sessions_open(world, editor):
    new = {"cwd": str(world.root), "mcpServers": []}
    opened = await asyncio.gather(
        *(editor.sdk.new_session(cwd=new["cwd"]) for _ in range(MOST_OPEN_SESSIONS))
    )
    with pytest.raises(RequestError, match=f"limit is {MOST_OPEN_SESSIONS}"):
        await editor.new()
    await editor.sdk.close_session(session_id=opened[0].session_id)
    world.model.script("Hello.")
    assert (await (await editor.new()).prompt("Hi")).text == "Hello."


@pytest.mark.parametrize("line", ["x" * 79 + "\n", "x"], ids=["lines", "one line"])
def test_a_file_at_the_limit_is_read_and_edited(world, model, run, line):
    path = world.write("big.txt", "first\n" + line * ((LARGEST_FILE - 100) // len(line)))
    size = path.stat().st_size
    model.script(
        call("read_file", path="big.txt"), call("edit_file", path="big.txt", old_text="first", new_text="1st")
    )
    model.script("Done.")
    ok(run("chat", "--yes", "Edit it"))
    assert len(model.last.all_results[0]) < LONGEST_RESULT + 5000 and "applied" in model.last.results[0]
    assert path.stat().st_size == size - 2


def test_a_file_of_nothing_but_line_ends(world, model, run):
    world.write("big.txt", "first" + "a\n" * (LARGEST_FILE // 2 - 100))
    model.script(
        call("read_file", path="big.txt"), call("edit_file", path="big.txt", old_text="first", new_text="1st")
    )
    model.script("Done.")
    ok(run("chat", "--yes", "Edit it"))
    assert all(f"{MOST_LINES:,}" in result for result in model.last.results)


def test_a_file_past_the_limit_or_without_an_end_is_refused(world, model, run):
    sparse(world, "huge.txt")
    os.mkfifo(world.path("pipe"))
    edit = call("edit_file", path="huge.txt", old_text="text", new_text="")
    model.script(call("read_file", path="huge.txt") + edit + call("read_file", path="pipe"), "Done.")
    ok(run("chat", "--yes", "Read them"))
    read, edited, pipe = model.last.results
    assert f"{LARGEST_FILE:,}" in read and f"{LARGEST_FILE:,}" in edited and "not a regular file" in pipe


def test_a_commands_output_is_cut(world, model, run):
    model.script(call("shell", command=f"head -c {MEMORY_CAP + 1} /dev/zero; echo last words"), "Done.")
    ok(run("chat", "--yes", "Run it"))
    assert len(model.last.results[0]) < LONGEST_RESULT and "last words" in model.last.results[0]
    assert [path.stat().st_size for path in world.home.glob("output/*/*")] == [MAX_SPILL_BYTES]


def test_a_reply_past_the_limits_is_refused(model, run):
    too_many = Step(*call("glob", pattern="x").parts * (MAX_CALLS + 1))
    model.script(say(*["x" * 2**20] * (MAX_REPLY_CHARACTERS // 2**20 + 1)), too_many)
    assert f"{MAX_REPLY_CHARACTERS:,}" in refused(run("chat", "Talk on"))
    assert f"{MAX_CALLS}" in refused(run("chat", "Call on"))


def test_deep_arguments_go_back_to_the_model_as_an_error(model, run):
    model.script(call("read_file", '{"path":"a","more":' + "[" * DEEP + "]" * DEEP + "}"), "Done.")
    assert ok(run("chat", "Read it")) == "Done.\n"
    assert "unexpectedly" not in model.last.results[0]


@pytest.mark.parametrize(
    "command", ["echo " + "$(" * 20_000 + ")" * 20_000, "make" + "|make" * 15_000], ids=["deep", "long"]
)
async def test_a_command_of_great_depth_or_length_is_asked_about(model, editor, command):
    editor.answer = REJECT
    model.script(call("shell", command=command), "Done.")
    await (await editor.new()).prompt("Run it")
    assert len(editor.questions) == 1 and "Not run" in model.last.results[0]


@pytest.mark.parametrize("name", ["config.toml", "roles/mine.toml"])
@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * DEEP, "a = " + "{a=" * DEEP, "a." * 200_000 + "a = 1", None],
    ids=["list", "table", "dotted", "huge"],
)
def test_deep_or_huge_settings_are_named(world, run, name, text):
    path = world.write(world.home / name, text) if text else sparse(world, world.home / name)
    assert str(path) in refused(run("chat", *(["--role", "mine"] if "roles" in name else []), "Hi"))


@pytest.mark.parametrize("kind", ["huge", "endless", "pipe"])
async def test_a_cloned_repositorys_settings_cannot_exhaust_trust(world, model, editor, kind):
    world.write(".baton/config.toml", "[agent]\nmax_steps = 5")
    session = await editor.new()
    await session.prompt("/trust")
    (path := world.path(".baton/config.toml")).unlink()
    if kind == "huge":
        sparse(world, path)
    else:
        path.symlink_to("/dev/zero") if kind == "endless" else os.mkfifo(path)
    model.otherwise = "Hello."
    try:
        assert (await session.prompt("Hi")).stop == "end_turn"
    except RequestError as error:
        assert str(path) in str(error)


def test_instructions_and_skills_past_their_limits(world, model, run):
    world.write("AGENTS.md", "Be brief. " * 1_000_000)
    sparse(world, world.home / "MEMORY.md")
    for number in range(MOST_SKILLS * 2):
        world.write(f".agents/skills/s{number}/SKILL.md", "---\ndescription: A skill\n---\nText")
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    for name, front in {
        "bomb": bomb,
        "deep": "a: " + "[" * DEEP + "\n",
        "long": "a: b\n" * 2_000_000,
    }.items():
        world.write(f".baton/skills/{name}/SKILL.md", f"---\n{front}---\nText")
    model.script("Hello.")
    done = run("chat", "Hi")
    assert done.stdout == "Hello.\n" and "MEMORY.md is too large" in done.stderr
    assert model.last.system.count("A skill") == MOST_SKILLS
    assert len(model.last.system) < instructions.LONGEST + MOST_SKILLS * 300


def test_an_import_without_line_ends_is_refused(world, run):
    os.truncate(path := world.write("in.jsonl", json.dumps({"type": "session"})[:-1]), 2 * MEMORY_CAP)
    assert "line 1" in refused(run("sessions", "import", path))


def test_the_manual_gives_the_limits_that_the_code_has():
    manual = (Path(__file__).parents[2] / "docs/reliability.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)\| ([\d,]+)( Mi)?[^|]*\|[^|]*\| `([\w.]+)\.(\w+)` \|$", manual)
    assert len(rows) == manual.partition("## Limits")[2].count("` |\n") - 1  # the heading
    for number, mebi, module, name in rows:
        stated = int(number.replace(",", "")) << (20 if mebi else 0)
        assert getattr(import_module(f"acp_server.{module}"), name) == stated, name
