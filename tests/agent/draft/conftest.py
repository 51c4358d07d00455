import os
import shutil

import pytest

from tests.support.acp import REJECT
from tests.support.drafts import BODY


@pytest.fixture(autouse=True)
def _project(world):
    world.write(".gitignore", "build/\n")
    world.write("a.py", BODY)
    world.write("b.py", "other = 1\n")
    world.commit()


@pytest.fixture
async def session(launch):
    """In draft mode, in an editor that answers each review with "Keep as a draft"."""
    return await (await launch(answer=REJECT)).new(mode="draft")


@pytest.fixture
def no_overlay(world):
    """The environment of a computer with no sandbox."""
    programs = world.folder / "bin"
    programs.mkdir()
    for name in ("sh", "git", "rg", "cat", "tail"):
        os.symlink(shutil.which(name, path=world.env["PATH"]), programs / name)
    return {"PATH": programs}
