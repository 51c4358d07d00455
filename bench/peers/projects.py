"""The repositories that the agents work in."""

import asyncio
import email
import subprocess
from pathlib import Path

FILES = 20_000
TASKS = 10
_TESTS = """import unittest

import limits


class Limits(unittest.TestCase):
    pass


for number in range(120):
    setattr(Limits, f"test_an_order_of_{number}_items_is_priced", lambda self: None)
Limits.test_limit = lambda self: self.assertEqual(getattr(limits, os.environ["LIMIT"]), 100, "too low")
"""


def write(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def repository(root: Path, files: dict[str, str]) -> Path:
    write(root, files)
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0")
    for words in (("init", "-q"), ("add", "."), ("commit", "-q", "--no-gpg-sign", "-m", "Start")):
        subprocess.run(["git", *identity, *words], cwd=root, check=True)
    return root


def large() -> dict[str, str]:
    return {
        f"services/s{n % 40}/part{n // 40 % 25}/unit_{n}.py": f"def unit_{n}():\n    return {n}\n"
        for n in range(FILES)
    }


def modules() -> dict[str, str]:
    """Real code of an ordinary length: three files a task, from Python's own library."""
    paths = (path for package in (asyncio, email) for path in sorted(Path(package.__path__[0]).glob("*.py")))
    chosen = [path for path in paths if 2_000 < path.stat().st_size < 20_000][: 3 * TASKS]
    return {f"lib/{path.parent.name}_{path.name}": path.read_text() for path in chosen}


def with_failing_tests() -> dict[str, str]:
    limits = "".join(f"LIMIT_{task} = 10\n" for task in range(TASKS))
    return modules() | {
        "limits.py": limits,
        "test_limits.py": f"import os\n{_TESTS}",
        ".gitignore": "*.pyc\n",
    }
