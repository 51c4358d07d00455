"""One small shop in several languages: `total` is defined in one file and called in two that nobody opens."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support import parts
from tests.support.model import call


class Shop(NamedTuple):
    files: dict[str, str]
    home: str  # the file that defines `total`
    callers: tuple[str, str]  # the second may have an old error too, about `missing`
    signature: tuple[str, str]  # an edit to `home` that breaks the callers

    def break_callers(self):
        return call("edit_file", path=self.home, old_text=self.signature[0], new_text=self.signature[1])


PYTHON = Shop(
    {
        "cart.py": "def total(prices: list[int]) -> int:\n    return sum(prices)\n",
        "till.py": 'from cart import total\n\nlabel, due = "🛒🛒", total([1, 2])\n',
        "report.py": "import cart\n\nprint(cart.total([3]))\nprint(missing)\n",
        "other.py": "def count() -> int:\n    total = 1\n    return total\n",
    },
    "cart.py",
    ("till.py", "report.py"),
    ("prices: list[int])", "prices: list[int], tax: int)"),
)
TYPESCRIPT = Shop(
    {
        "tsconfig.json": '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}\n',
        "cart.ts": "export function total(prices: number[]): number {\n  return prices.length;\n}\n",
        "till.ts": 'import { total } from "./cart";\n\nexport const label = "🛒🛒", due = total([1, 2]);\n',
        "report.ts": 'import * as cart from "./cart";\n\ncart.total([3]);\nmissing();\n',
        "other.ts": "export function count() {\n  const total = 1;\n  return total;\n}\n",
    },
    "cart.ts",
    ("till.ts", "report.ts"),
    ("prices: number[])", "prices: number[], tax: number)"),
)
GO = Shop(
    {
        "go.mod": "module shop\n\ngo 1.21\n",
        "cart.go": "package shop\n\nfunc total(prices []int) int {\n\treturn len(prices)\n}\n",
        "till.go": 'package shop\n\nvar label, due = "🛒🛒", total([]int{1, 2})\n',
        "report.go": "package shop\n\nvar shown = total([]int{3})\n",
        "other.go": "package shop\n\nfunc count() int {\n\ttotal := 1\n\treturn total\n}\n",
    },
    "cart.go",
    ("till.go", "report.go"),
    ("prices []int)", "prices []int, tax int)"),
)
SHOPS = {"ty": PYTHON, "basedpyright": PYTHON, "typescript-language-server": TYPESCRIPT, "gopls": GO}
# So long a wait is never reached. It keeps a slow computer from making a test's errors late.
PATIENT = "[languages]\nwait_seconds = 80\ntimeout_seconds = 80\n"


def use_server(world, name, settings=PATIENT):
    folders = map(str, parts.language_server(name))
    world.env |= {"PATH": os.pathsep.join([world.env["PATH"], *folders]), "BATON_LANGUAGE_SERVERS": name}
    world.configure(settings)


def open_shop(world, server="ty", settings=PATIENT):
    use_server(world, server, settings)
    for name, text in SHOPS[server].files.items():
        world.write(name, text)
    return SHOPS[server]


async def told(model, session, *calls):
    """All that the model hears in answer to one reply."""
    model.script(sum(calls[1:], calls[0]), "Done.")
    await session.prompt("Go on")
    return model.last.news


def use_unruly(world, *arguments, settings=PATIENT, extension="toy"):
    """`unruly_server.py`, as a server of the user's own."""
    command = [sys.executable, str(Path(__file__).with_name("unruly_server.py")), *map(str, arguments)]
    own = f"[languages.servers.unruly]\ncommand = {json.dumps(command)}\nextensions = ['{extension}']\n"
    world.env["BATON_LANGUAGE_SERVERS"] = f"unruly,{world.env['BATON_LANGUAGE_SERVERS']}"
    world.configure(settings + own)
    world.write("a.toy", "total\nfine\n")


def servers_of(editor, program):
    """The ids of the processes below this editor's Baton that run `program` itself."""
    listing = subprocess.run(["ps", "-eo", "pid=,ppid=,comm="], capture_output=True, text=True).stdout
    rows = {
        int(pid): (int(parent), name)
        for pid, parent, name in (row.split(None, 2) for row in listing.splitlines())
    }

    def is_below(pid):
        return pid in rows and (rows[pid][0] == editor.process.pid or is_below(rows[pid][0]))

    return [pid for pid, (_, name) in rows.items() if Path(name).name == program and is_below(pid)]
