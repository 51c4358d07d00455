"""Editors that format or refuse what they are sent, odd bytes, and folders that go away."""

import re

import pytest
from acp import RequestError

from tests.support.acp import ALLOW, HOLD, with_prelude
from tests.support.model import call
from tests.support.world import until

SOURCE = "a=1\nb=2\nc=3\nd=4\ne=5\n"
READ = call("read_file", path="m.py")


def edit(old, new, path="m.py"):
    return call("edit_file", path=path, old_text=old, new_text=new)


def formatted(text):
    return re.sub(" *= *", " = ", text)


@pytest.fixture
async def zed(launch, world):
    """It formats and saves each write, and writes only within its project."""
    editor = await launch(buffers={})

    async def write_buffer(path, content):
        if world.root not in world.path(path).parents:
            raise RequestError.internal_error({"details": "invalid path"})
        world.write(path, formatted(content))

    editor.write_buffer = write_buffer
    return editor


async def test_the_model_builds_on_what_the_editor_made_of_its_edit(zed, world, model):
    world.write("m.py", SOURCE)
    session = await zed.new()
    model.script(READ, edit("a=1", "a=10"), "Done.")
    await session.prompt("Edit")
    assert "reformatted" in model.last.results[0] and "+a = 10" in model.last.results[0]
    model.script(call("write_file", path="m.py", content=formatted(SOURCE).replace("1", "11")), "Done.")
    await session.prompt("Again")
    assert world.read("m.py") == "a = 11\nb = 2\nc = 3\nd = 4\ne = 5\n"
    assert "reformatted" not in model.last.results[0]
    assert not any("<note>Your edit" in message.text for message in model.last.messages)


async def test_later_hunks_land_on_lines_that_an_earlier_one_had_formatted(zed, world, model):
    world.write("m.py", SOURCE)
    zed.answer = HOLD
    model.script(READ, edit("a=1", "a=10") + edit("c=3", "c=30") + edit("e=5", "e=50"), "Done.")
    running = (await zed.new()).start("Edit")
    await zed.question()
    ((approval,),) = world.sql("SELECT id FROM approvals WHERE undecided IS NOT NULL")
    for number, shown in ((2, "e = 50"), (0, "a = 10"), (1, "c = 30")):
        await zed.request("_baton/answer", approvalId=approval, option="accept", items=[number])
        await until(lambda shown=shown: shown in world.read("m.py"), shown)
    await running
    assert world.read("m.py") == "a = 10\nb = 2\nc = 30\nd = 4\ne = 50\n"


@pytest.mark.parametrize("before", [SOURCE, formatted(SOURCE)], ids=["unformatted", "formatted"])
async def test_undo_takes_back_an_edit_and_a_new_file_that_were_formatted(zed, world, model, before):
    world.write("m.py", before)
    session = await zed.new()
    model.script(READ, edit("1", "1+x==0") + call("write_file", path="n.py", content="n=1\n"), "Done.")
    await session.prompt("Edit")
    assert world.read("n.py") == "n = 1\n" and all("reformatted" in told for told in model.last.results)
    edited = world.read("m.py")
    await session.prompt("/undo")
    assert world.read("m.py") == before and not world.exists("n.py")
    await session.prompt("/redo")
    assert (world.read("m.py"), world.read("n.py")) == (edited, "n = 1\n")


async def test_a_new_file_that_the_editor_refuses_goes_to_the_disk(zed, world, model):
    path = world.folder / "elsewhere" / "n.py"
    model.script(call("write_file", path=str(path), content="n=1\n"), "Done.")
    await (await zed.new()).prompt("Write")
    assert world.read(path) == "n=1\n" and "NOT" not in model.last.results[0]


@pytest.mark.parametrize("buffers", [None, {}], ids=["disk", "fs"])
async def test_a_stray_byte_survives_an_edit_of_its_own_line_and_undo(launch, world, model, buffers):
    path = world.write("m.py", before := "# Grüße\n".encode() + b"x = 1  # it\x92s\n")
    session = await (await launch(buffers=buffers)).new()
    model.script(READ, edit("x = 1", "x = '日本'"), "Done.")
    await session.prompt("Edit")
    assert "Grüße" in model.last.all_results[0]
    assert path.read_bytes() == before.replace(b"1", "'日本'".encode())
    await session.prompt("/undo")
    assert path.read_bytes() == before


@pytest.mark.parametrize("buffers", [None, {}], ids=["disk", "fs"])
@pytest.mark.parametrize("name", ["work/app/src/n.py", "work/beside.py"])
async def test_a_renamed_root_or_parent_is_not_made_again(launch, world, model, buffers, name):
    root = world.repository("work/app")
    editor = await launch(answer=HOLD, buffers=buffers)
    model.script(call("write_file", path=str(world.folder / name), content="x\n"), "Done.")
    running = (await editor.new(root)).start("Write")
    question = await editor.question()
    root.parent.rename(world.folder / "renamed")
    question.answer(ALLOW)
    await running
    assert not root.parent.exists() and "is gone" in model.last.results[0]


# The system cuts a write short at the size limit, and the signal then kills the process.
DIE_HALF_WAY = """
import resource, signal, sys
def limit(event, args):
    if event == "open" and str(args[0]).endswith("m.py") and args[1] == "r+" and glob.glob(BACKUPS):
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
sys.addaudithook(limit)
"""


@pytest.mark.parametrize("then", ["resume", "another session", "the user saves"])
async def test_a_hard_linked_file_is_recovered_from_a_kill_half_way(launch, world, model, then):
    text = "first line\n" + "".join(f"line {number}\n" for number in range(5000))
    world.path("link").hardlink_to(world.write("m.py", text))
    prelude = f"import glob\nBACKUPS = {str(world.home / 'writes/*.backup')!r}{DIE_HALF_WAY}"
    session = await (await launch(command=with_prelude(prelude))).new()
    model.script(edit("first line", "1"), "Done.")
    with pytest.raises(ConnectionError):
        await session.prompt("Edit")
    edited = text.replace("first line", "1")
    assert world.read("link") not in (text, edited)
    if then == "the user saves":
        world.write("m.py", "mine\n")
    await world.arun("chat", *(["--session", session.id] if then == "resume" else []), "Go on")
    expected = {"resume": edited, "another session": text, "the user saves": "mine\n"}[then]
    assert world.read("m.py") == world.read("link") == expected
    assert not list((world.home / "writes").iterdir())
