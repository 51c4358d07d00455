"""A small checked draft, for the tests of how each surface shows one."""

import shutil

from tests.support.steps import edit, read, shell

TEXT = "".join(f"line {number}\n" for number in range(12))
CHECK = "sh -c 'grep -q LINE a.py'"
CHECKED = f"✓ Ran on this text: {CHECK} (exit 0)"


def change(number):
    return edit("a.py", f"line {number}\n", f"LINE {number}\n")


def drafting(world, *numbers):
    """The model's steps that put these lines of a new a.py in capitals, and check that."""
    world.write("a.py", TEXT)
    return [read("a.py"), *map(change, numbers), shell(CHECK)]


def capitals(world):
    return [number for number, line in enumerate(world.read("a.py").splitlines()) if line.isupper()]


def without_sandbox(world):
    """The environment of a computer that has no overlay."""
    programs = world.folder / "few-programs"
    programs.mkdir()
    for name in ("sh", "git", "rg", "grep"):
        (programs / name).symlink_to(shutil.which(name, path=world.env["PATH"]))
    return {"PATH": str(programs)}
