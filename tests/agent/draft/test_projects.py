"""Real tasks in real projects. Until acceptance the root keeps every byte, in ignored files and `.git` too."""

import hashlib
import os
import shutil

import pytest

from tests.support import parts
from tests.support.acp import REJECT
from tests.support.drafts import offered
from tests.support.steps import edit, read, shell, turn, write

pytestmark = pytest.mark.real


def everything(root):
    def content(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, path.is_file() and hashlib.sha256(path.read_bytes()).digest()

    return {str(path.relative_to(root)): content(path) for path in root.rglob("*")}


async def work(session, *steps):
    """What each step gave. The only question is the review."""
    model = session.editor.world.model
    first = len(model.requests)
    assert await turn(session, *steps) == 1
    return [request.results[0] for request in model.requests[first + 1 :]]


async def accept(session, world, before):
    """Returns the paths that this changed."""
    assert everything(world.root) == before
    await session.prompt("/accept")
    after = everything(world.root)
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def last_check(world):
    return tuple(offered(world)["checks"][-1].values())


PYPROJECT = """[project]
name = "shop"
version = "1"
scripts = { shop = "shop.prices:main" }

[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
"""
PRICES = (
    "def total(prices):\n    return sum(prices[1:])\n\n\ndef main():\n    print('total', total([2, 3]))\n"
)


async def test_python_with_an_editable_install(launch, world):
    world.write("pyproject.toml", PYPROJECT.replace('version = "1"', 'version = "1"\ndescription = ""'))
    world.write("src/shop/__init__.py", "")
    world.write("src/shop/prices.py", PRICES)
    world.write(
        "tests/test_prices.py",
        "from shop.prices import total\n\n\ndef test():\n    assert total([2, 3]) == 5\n",
    )
    parts.install_editable(world.root)
    world.commit()
    session, before = await (await launch(answer=REJECT)).new(mode="draft"), everything(world.root)
    failing, *_, script, passing = await work(
        session,
        shell(".venv/bin/pytest -q"),
        read("src/shop/prices.py"),
        write("src/shop/money/__init__.py", "def add(amounts):\n    return sum(amounts)\n"),
        edit(
            "src/shop/prices.py",
            "    return sum(prices[1:])",
            "    from shop.money import add\n\n    return add(prices)",
        ),
        shell(".venv/bin/shop", workdir="."),
        shell(".venv/bin/pytest -q"),
    )
    assert "1 failed" in failing and "total 5" in script and "1 passed" in passing
    assert last_check(world) == (".venv/bin/pytest -q", 0, True)
    changed = await accept(session, world, before)
    assert changed == {"src/shop/prices.py", "src/shop/money", "src/shop/money/__init__.py"}
    assert world.execute(world.path(".venv/bin/pytest")).returncode == 0


FETCH = """const [path, wanted] = process.argv.slice(2);
for (;;) {
  const text = await fetch(`http://127.0.0.1:5173/${path}`).then((reply) => reply.text(), () => "");
  if (text.includes(wanted)) break;
  await new Promise((wake) => setTimeout(wake, 30));
}
console.log("served", wanted);
"""


async def test_node_with_its_modules_and_a_dev_server(launch, world):
    shutil.copytree(parts.vite_project(), world.root, symlinks=True, dirs_exist_ok=True)
    world.write(".gitignore", "node_modules\ndist\n")
    world.write("index.html", '<script type="module" src="/src/main.ts"></script>\n')
    world.write(
        "src/main.ts",
        'import { name } from "./name";\n\nconst greeting: string = "Helo";\ndocument.title = greeting + name;\n',
    )
    world.write("src/name.ts", 'export const name = "Ada";\n')
    world.write("fetch.js", FETCH)
    world.commit()
    editor = await launch(answer=REJECT, env={"PATH": parts.path_with_tools("node", "npx")})
    session, before = await editor.new(mode="draft"), everything(world.root)
    server = shell("npx vite --host 127.0.0.1 --port 5173", background=True)
    _, old, _, _, new = await work(
        session,
        server,
        shell("node fetch.js src/main.ts Helo", timeout=25),
        read("src/main.ts"),
        edit("src/main.ts", "Helo", "Hello"),
        shell("node fetch.js src/main.ts Hello", timeout=10),
    )
    assert "served Helo" in old and "served Hello" in new and everything(world.root) == before

    world.write("src/name.ts", 'export const name = "Grace";\n')
    before = everything(world.root)
    await turn(session, shell("npx vite build && cat dist/assets/*.js"))
    assert all(word in world.model.last.results[0] for word in ("Hello", "Grace"))
    assert await accept(session, world, before) == {"src/main.ts"}


async def test_cargo_with_a_warm_target_folder(launch, world):
    rust = parts.conda_programs(parts.RUST)
    env = {"PATH": f"{rust}{os.pathsep}{world.env['PATH']}"}
    world.write(".gitignore", "/target\n")
    world.write(
        "Cargo.toml",
        '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n\n[dependencies]\nmoney = { path = "money" }\n',
    )
    world.write("money/Cargo.toml", '[package]\nname = "money"\nversion = "0.1.0"\nedition = "2021"\n')
    world.write("money/src/lib.rs", "pub fn add(amounts: &[u32]) -> u32 {\n    amounts.iter().sum()\n}\n")
    world.write("src/main.rs", 'fn main() {\n    println!("total {}", money::add(&[2, 3][1..]));\n}\n')
    assert "total 3" in world.execute(rust / "cargo", "run", env=env).stdout
    world.commit()
    session = await (await launch(answer=REJECT, env=env)).new(mode="draft")
    before = everything(world.root)
    steps = read("src/main.rs"), edit("src/main.rs", "money::add(&[2, 3][1..])", "money::add(&[2,3,4])")
    *_, mended = await work(session, *steps, shell("cargo fmt && cargo run"))
    assert "total 9" in mended and "Compiling shop" in mended and "Compiling money" not in mended

    await session.prompt("/reject")
    await turn(session, shell("cargo run"))  # the draft's cache must not pass for the user's text
    assert "total 3" in world.model.last.results[0]

    await work(session, *steps, shell("cargo fmt"), shell("cargo run"))
    assert last_check(world) == ("cargo run", 0, True)
    assert await accept(session, world, before) == {"src/main.rs"} and "[2, 3, 4]" in world.read(
        "src/main.rs"
    )
    assert "total 9" in world.execute(rust / "cargo", "run", env=env).stdout
