"""A review's findings stand on their lines, and one editor tells of a task."""

from tests.support.acp import REJECT
from tests.support.drafts import BODY, LAST, READ
from tests.support.model import call
from tests.support.steps import turn, write
from tests.support.world import until


def pinned(editor):
    latest = {one["uri"]: one["diagnostics"] for one in editor.sent("textDocument/publishDiagnostics")}
    found = (one for diagnostics in latest.values() for one in diagnostics)
    return [(one["range"]["start"]["line"], one["message"]) for one in found if one["severity"] <= 2]


def finding(line, path="a.py"):
    return call("report_finding", path=path, line=line, message="Too high.")


async def test_a_branchs_findings_follow_their_lines_until_those_change(lsp, launch, world, model):
    world.write("a.py", BODY)
    world.write(".env", "PASSWORD=old\n")
    world.commit()
    world.git("checkout", "-qb", "topic")
    world.write("a.py", BODY.replace("first = 1", "first = 9"))
    world.write(".env", "PASSWORD=plain\n")
    world.commit()
    editor, session = await lsp(), await (await launch()).new()
    document = editor.open("a.py")
    model.script(finding(999) + finding(1, ".env") + finding(1), "One fault.")
    assert "`a.py:1` warning: Too high." in (await session.prompt("/review")).text
    assert "+first = 9" in model.last.text and "PASSWORD" not in model.last.text
    assert "edit_file" not in model.last.tools and "has only" in model.last.news
    await until(lambda: pinned(editor) == [(0, "Review: Too high.")])
    document.type("first", "# a comment\nfirst")
    await until(lambda: pinned(editor) == [(1, "Review: Too high.")])
    document.type("9", "1")
    await until(lambda: not pinned(editor))


async def test_a_drafts_findings_stand_where_its_lines_will(lsp, launch, world, model):
    world.write("a.py", BODY)
    editor, session = await lsp(), await (await launch(answer=REJECT)).new(mode="draft")
    await turn(session, READ, call("edit_file", path="a.py", old_text="first", new_text="#\n#\nfirst"), LAST)
    model.script(READ, finding(BODY.count("\n") + 2), "One fault.")
    await session.prompt("/review")
    assert "\tlast = 2" in model.last.text and "Go." not in model.last.prompts
    await until(lambda: pinned(editor) == [(BODY.count("\n") - 1, "Review: Too high.")])
    await session.prompt("/review clear")
    await until(lambda: not pinned(editor))
    await turn(session)
    assert "Too high." in model.last.text


async def test_one_editor_tells_of_a_finished_task(lsp, world, model):
    editors = [await lsp(options={"panel": True}), await lsp(), await lsp(options={"panel": True})]
    model.script("Nothing to do.")
    await world.arun("chat", "--background", "Look around")

    def told():
        in_panels = [f"Baton: {one['message']}" for editor in editors for one in editor.sent("baton/alert")]
        return in_panels + [editor.said for editor in editors if editor.said]

    await until(told)
    await world.arun("gateway", "stop")
    assert told() == ["Baton: “Look around” has finished"]


async def test_one_editor_announces_a_draft_and_so_does_one_that_is_opened_later(lsp, world, model):
    editors = [await lsp(), await lsp(), await lsp()]
    for name in ("first", "second"):  # by the second, every editor has had its chance at the first
        model.script(write(f"{name}.py"), "Done.")
        await world.arun("chat", "--background", f"Add the {name}")
        await until(lambda: any(f"the {name}" in editor.said for editor in editors))  # noqa: B023
    assert sum(editor.said.count("the first") for editor in editors) == 1
    await (await lsp()).says("the first")
