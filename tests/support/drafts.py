"""What the tests of draft mode share."""

import os

from tests.cli.manage.seeding import ok, report
from tests.support.steps import edit, read, turn

BODY = "first = 1\n" + "".join(f"\n\ndef step_{n}():\n    return None\n" for n in range(4)) + "\n\nlast = 1\n"
FIRST, LAST = edit("a.py", "first = 1", "first = 2"), edit("a.py", "last = 1", "last = 2")
BOTH = BODY.replace("= 1", "= 2")
READ = read("a.py")


def tree(root):
    """Every path but .git, with its bytes or target and its mode."""

    def content(path):
        return (
            os.readlink(path)
            if path.is_symlink()
            else (path.is_file() and path.read_bytes(), path.stat().st_mode)
        )

    return {
        str(path.relative_to(root)): content(path) for path in root.rglob("*") if ".git" not in path.parts
    }


async def told(session, *steps):
    """All that the model hears in a turn of these steps."""
    model = session.editor.world.model
    first = len(model.requests)
    await turn(session, *steps)
    return "\n".join(request.news for request in model.requests[first:])


def offered(world):
    (approval,) = report(world, "approvals", "list")
    return approval


def answer(world, verb, *hunks, reason=""):
    """From another process, as any shell can."""
    words = [word for number in hunks for word in ("--hunk", number)]
    return ok(
        world.run("approvals", verb, offered(world)["id"], *words, *(["--reason", reason] if reason else []))
    )
