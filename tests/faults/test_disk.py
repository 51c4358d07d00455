"""A disk that fills up or cannot be written. Bubblewrap mounts it for one process, so no privilege is needed."""

import errno
import os
import sys
from pathlib import Path

import pytest
from acp import RequestError

from tests.cli.manage.seeding import ok
from tests.support import parts
from tests.support.acp import ALLOW, HOLD, with_prelude
from tests.support.model import Gate, call, say
from tests.support.world import BATON

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="mounts need Linux's namespaces")


def mounted(*mounts):
    return (parts.program("bwrap"), "--dev-bind", "/", "/", "--die-with-parent", *mounts)


class SmallDisk:
    """A 4 MB file system at `folder`, which only the editor's server sees there."""

    async def mount(self, launch, folder, **options):
        folder.mkdir(mode=0o700, exist_ok=True)
        pid = folder.parent / "pid"
        script = ("sh", "-c", 'echo $$ > "$0"; exec "$1" acp', pid, BATON)
        mounts = ("--size", str(4 << 20), "--perms", "0700", "--tmpfs", folder)
        editor = await launch(command=(*mounted(*mounts), *script), **options)
        self.folder = Path(f"/proc/{pid.read_text().strip()}/root{folder}")
        return editor

    def fill(self, leaving=0):
        with open(self.folder / "filler", "wb", buffering=0) as file, pytest.raises(OSError) as full:
            while True:
                file.write(bytes(4096))
        assert full.value.errno == errno.ENOSPC
        os.truncate(self.folder / "filler", (self.folder / "filler").stat().st_size - leaving)

    def free(self):
        (self.folder / "filler").unlink()


@pytest.fixture
def disk():
    return SmallDisk()


async def test_a_prompt_that_cannot_be_stored_is_refused_and_not_sent(world, model, launch, disk):
    editor = await disk.mount(launch, world.home)
    session = await editor.new()
    model.script("One.", "Three.")
    await session.prompt("First")
    await session.latest("session_info_update")
    disk.fill()
    with pytest.raises(RequestError, match="disk is full"):
        await session.prompt("Second")
    assert len(model.requests) == 1
    disk.free()
    assert (await session.prompt("Third")).text == "Three."
    assert model.last.prompts == ["First", "Third"]


@pytest.mark.parametrize("leaving", [0, 40_000])
async def test_a_first_start_on_a_full_disk(world, model, launch, disk, leaving):
    editor = await disk.mount(launch, world.home)
    disk.fill(leaving)
    session = await editor.new()
    with pytest.raises(RequestError, match=r"disk.*room"):
        await session.prompt("First")
    disk.free()
    model.script("Two.")
    assert (await session.prompt("Second")).text == "Two."
    assert (await editor.load(session.id)).typed == "Second"


async def test_a_disk_that_fills_during_a_reply(world, model, launch, disk):
    editor = await disk.mount(launch, world.home)
    session, gate = await editor.new(), Gate()
    model.script(
        say("Half") + gate + say(" and", " more", pause=0.1) + call("shell", command="touch ran"), "Ok."
    )
    turn = session.start("First")
    await session.shows("Half")
    disk.fill()
    gate.open()
    with pytest.raises(RequestError, match="disk is full"):
        await turn
    disk.free()
    assert (await session.prompt("Second")).stop == "end_turn"
    assert model.last.replies == ["Half and more"] and not world.exists("ran")


@pytest.mark.parametrize(
    "step", [call("shell", command="touch made"), call("write_file", path="made", content="")]
)
async def test_an_answer_that_cannot_be_stored_does_nothing_and_can_be_given_again(
    world, model, launch, disk, step
):
    editor = await disk.mount(launch, world.home, answer=HOLD)
    session = await editor.new()
    model.script(step, "Done.")
    turn = session.start("Make it")
    question = await editor.question()
    disk.fill()
    question.answer(ALLOW)
    await session.shows("disk is full")
    assert not world.exists("made")
    disk.free()
    await session.prompt("/accept")
    assert (await turn).stop == "end_turn" and world.exists("made")


@pytest.mark.parametrize("linked", [False, True])
async def test_an_edit_on_a_full_disk_leaves_the_file_whole(world, model, launch, disk, linked):
    editor = await disk.mount(launch, root := world.folder / "small")
    (path := disk.folder / "a.txt").write_text(text := "one\n" + "x" * 4000 + "\n")
    if linked:  # such a file is written in place
        os.link(path, disk.folder / "b.txt")
    disk.fill()
    names = set(os.listdir(disk.folder))
    model.script(call("edit_file", path="a.txt", old_text="one", new_text="two" * 100), "Done.")
    await (await editor.new(root)).prompt("Edit")
    assert "NOT applied" in model.last.results[0] and "No space" in model.last.results[0]
    assert path.read_text() == text and set(os.listdir(disk.folder)) == names


async def test_a_limit_on_file_size_is_met_like_a_full_disk(world, model, launch):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))"
    session = await (await launch(command=with_prelude(limit))).new()
    model.otherwise = "Fine."
    await session.prompt("First")
    with pytest.raises(RequestError, match=r"disk.*room"):
        await session.prompt("long " * 500_000)
    await session.prompt("Third")
    assert model.last.prompts == ["First", "Third"]


@pytest.mark.parametrize(
    "words",
    [("chat", "Hi"), ("Hi there",), ("-c", "latest", "Hi there"), ("gateway", "run"), ("gateway", "start")],
)
def test_a_read_only_home_is_named_and_nothing_is_sent(world, model, words):
    model.script("Hello.")
    ok(world.run("Before this"))
    done = world.execute(*mounted("--ro-bind", world.home, world.home), BATON, *words)
    said = done.stderr[done.stderr.index("✗") :]
    assert done.returncode == 1 and str(world.home) in said and "unexpectedly" not in said, done
    assert len(model.requests) == 1


def test_doctor_names_a_read_only_home(world):
    world.configure("")
    done = world.execute(*mounted("--ro-bind", world.home, world.home), BATON, "doctor")
    assert done.returncode == 1 and "not a folder that you can write to" in done.stdout
