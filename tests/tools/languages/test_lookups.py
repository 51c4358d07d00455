"""Lookups and renames as the model meets them, with ty where a server is needed."""

import pytest

from tests.support.acp import HOLD, REJECT
from tests.support.model import call
from tests.support.world import is_running, until
from tests.tools.languages.projects import PATIENT, open_shop, servers_of, told, use_server

TWO_CLASSES = """\
# run is mentioned here first
class Dog:
    def run(self) -> None: ...
class Tap:
    def run(self) -> None: ...
Dog().run()
Tap().run()
"""


def lookup(what, path, symbol="", **more):
    return call("lookup", what=what, path=path, symbol=symbol, **more)


def rename(path="cart.py", symbol="total", to="amount", **more):
    return call("rename_symbol", path=path, symbol=symbol, to=to, **more)


@pytest.mark.real
async def test_a_symbol_is_named_and_never_guessed(model, world, launch):
    open_shop(world)
    world.write("pets.py", TWO_CLASSES)
    session = await (await launch()).new()
    await told(
        model,
        session,
        lookup("definition", "till.py", "total"),
        lookup("references", "pets.py", "run"),
        lookup("references", "pets.py", "Tap.run"),
        lookup("definition", "pets.py", "run", line=6),
        lookup("definition", "pets.py", "run", line=2),
        lookup("definition", "pets.py", "walk"),
        lookup("diagnostics", "report.py"),
        lookup("diagnostics", "gone.py"),
    )
    defined, ambiguous, qualified, by_line, wrong_line, absent, errors, gone = model.last.results
    assert defined == "cart.py:1: def total(prices: list[int]) -> int:"
    assert "several things" in ambiguous and "pets.py:3:" in ambiguous and "pets.py:5:" in ambiguous
    assert qualified.split("\n")[1:] == ["pets.py:5: def run(self) -> None: ...", "pets.py:7: Tap().run()"]
    assert by_line.startswith("pets.py:3:")
    assert "one of the lines 1, 3, 5, 6, 7" in wrong_line and "does not occur" in absent
    assert errors.startswith("report.py:4: error: ") and "does not exist" in gone


@pytest.mark.real
async def test_the_server_follows_the_disk_and_unsaved_text(model, world, launch):
    open_shop(world)
    buffers = {}
    session = await (await launch(buffers=buffers)).new()
    assert "in 3 files" in await told(model, session, lookup("references", "cart.py", "total"))

    world.write("new/deep/late.py", "from cart import total\n")
    world.path("report.py").unlink()
    buffers[str(world.path("till.py"))] = "# typed\n" + world.read("till.py")
    news = await told(model, session, lookup("references", "cart.py", "total"))
    assert "new/deep/late.py:1:" in news and "report.py" not in news and "till.py:4: label" in news

    world.write("cart.py", "def other() -> None: ...\n")
    assert "total" in await told(model, session, lookup("diagnostics", "new/deep/late.py"))


@pytest.mark.real
async def test_a_rename_keeps_bytes_and_what_the_user_types_meanwhile(model, world, launch):
    open_shop(world)
    world.write("dos.py", '\ufefffrom cart import total\r\n\r\nprint("é", total([]))')
    world.write("wrong.py", "from cart import total\n\ntotal()\n")
    world.write("notes.md", "Call total first.\n")
    world.write(".env", "total=hunter2hunter2\n")
    editor = await launch(answer=HOLD)
    session = await editor.new()
    model.script(rename(), "Done.")
    turn = session.start("Rename it")
    question = await editor.question()
    assert len(question.diffs) == 5 and "leaves the word total on 3 lines" in str(question.call)
    assert "Would add" not in str(question.call), "the error in wrong.py is old, though its words change"
    world.write("report.py", world.read("report.py") + "\n\n# mine\n")
    question.answer("allow_once")
    await turn
    assert world.read("dos.py") == '\ufefffrom cart import amount\r\n\r\nprint("é", amount([]))'
    assert world.read("report.py").endswith("cart.amount([3]))\nprint(missing)\n\n\n# mine\n")
    news = model.last.news
    assert "notes.md:1: Call total first." in news and ".env" not in news and "New errors" not in news
    assert all(name in model.last.results[0] for name in ("cart.py", "dos.py", "till.py", "wrong.py"))


@pytest.mark.real
async def test_a_rename_sees_the_edits_before_it_in_the_reply(model, world, launch):
    open_shop(world)
    session = await (await launch()).new()
    new = call("write_file", path="new.py", content="from cart import total\n")
    await told(model, session, new, rename(), rename("other.py", "count", "two words"))
    assert world.read("new.py") == "from cart import amount\n"
    assert "not a plain name" in model.last.results[2]


@pytest.mark.real
async def test_a_server_starts_at_first_need_is_shared_and_ends(model, world, launch):
    open_shop(world)
    editor = await launch(answer=REJECT)
    first, second = await editor.new(), await editor.new()
    await told(model, first, call("read_file", path="cart.py"), call("write_file", path="a.txt", content="a"))
    assert servers_of(editor, "ty") == []
    for session in (first, second):
        await told(model, session, lookup("definition", "till.py", "total"))
    (server,) = servers_of(editor, "ty")
    await editor.kill()
    await until(lambda: not is_running(server))

    use_server(world, "ty", PATIENT + "idle_seconds = 0.2\n")
    editor = await launch()
    session = await editor.new()
    for _ in range(2):
        assert "cart.py:1" in await told(model, session, lookup("definition", "till.py", "total"))
        await until(lambda: not servers_of(editor, "ty"))


OUTLINES = {
    "a.py": (
        "LIMIT = 3\n@cache\nclass A:\n    def f(self):\n        inner = 1\n\ndef broken(:\n",
        ["1\tLIMIT = 3", "3-5\tclass A:", "4-5\t  def f(self):"],
    ),
    "a.ts": (
        "export class A {\n  f() { const x = 1; }\n}\nexport const g = () => {\n  let y;\n};\n",
        ["1-3\texport class A {", "2\t  f() { const x = 1; }", "4-6\texport const g = () => {"],
    ),
    "a.go": (
        "package a\ntype T struct{}\nfunc (t T) F() {\n\tvar x int\n}\n",
        ["2\ttype T struct{}", "3-5\tfunc (t T) F() {"],
    ),
    "a.rs": ("struct S;\nimpl S {\n    fn f() {}\n}\n", ["1\tstruct S;", "2-4\timpl S {", "3\t  fn f() {}"]),
    "a.c": ("#define N 1\nint f(void) {\n  int x;\n}\n", ["1\t#define N 1", "2-4\tint f(void) {"]),
}


async def test_without_a_server_an_outline_works_and_the_rest_says_what_to_install(model, world, launch):
    for name, (text, _) in OUTLINES.items():
        world.write(name, text)
    world.env["BATON_LANGUAGE_SERVERS"] = "ty"
    world.configure("[languages.servers.ty]\ncommand = ['no-such-program']\n")
    session = await (await launch()).new()
    others = (lookup("references", "a.py", "A"), rename("a.py", "A"), lookup("diagnostics", "a.go"))
    await told(model, session, *(lookup("outline", name) for name in OUTLINES), *others)
    *outlines, references, renamed, switched_off = model.last.results
    for outline, (_, rows) in zip(outlines, OUTLINES.values(), strict=True):
        assert [row for row in outline.split("\n") if "broken" not in row] == rows
    assert "pip install ty" in references and "pip install ty" in renamed and "switched off" in switched_off


async def test_a_role_that_may_not_edit_may_not_rename(model, world):
    model.script("Fine.")
    await world.arun("chat", "--role", "reviewer", "Look")
    assert "lookup" in model.last.tools and "rename_symbol" not in model.last.tools


def test_doctor_lists_the_projects_own_server_without_running_it(model, world):
    world.write(".venv/bin/ty", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    world.configure("[languages.servers.gopls]\ncommand = ['no-such-program']\n")
    model.script("Hello.")
    shown = world.run("doctor", env={"BATON_LANGUAGE_SERVERS": "ty,gopls"}).stdout
    assert f"ty at {world.path('.venv/bin/ty')}" in shown and "no server for .go files: go install" in shown
    assert not world.exists("ran")
