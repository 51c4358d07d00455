"""Short names for a scripted model's calls."""

from tests.support.model import call


def shell(command, **more):
    return call("shell", command=command, **more)


def read(path, **more):
    return call("read_file", path=str(path), **more)


def write(path, content="new\n"):
    return call("write_file", path=str(path), content=content)


def edit(path, old, new):
    return call("edit_file", path=str(path), old_text=old, new_text=new)


async def turn(session, *steps):
    """Run a turn of these steps, and give the number of questions that it put."""
    editor = session.editor
    before = len(editor.questions)
    editor.world.model.script(*steps, "Done.")
    await session.prompt("Go.")
    return len(editor.questions) - before


def trap(world, path):
    """A program that leaves `sprung` outside the root if it ever runs."""
    program = world.write(path, f"#!/bin/sh\ntouch {world.folder}/sprung\n")
    program.chmod(0o755)
    return program


def sprung(world):
    return (world.folder / "sprung").exists()
