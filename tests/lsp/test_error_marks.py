"""An edit's new errors in an editor: on the hunk that causes them, and not again from its panel."""

from tests.lsp.agent import Agent
from tests.support.model import call
from tests.tools.languages.projects import use_unruly


async def test_the_hunk_is_marked_and_the_panel_adds_only_other_errors(lsp, world):
    use_unruly(world, "none")
    world.write("a.toy", "one\n" + "between\n" * 8 + "two\n")
    editor = await lsp(options={"panel": True})
    file = editor.open("a.toy")
    again = {"line": 9, "severity": 1, "message": "Said in other words"}

    def report_late(message):
        if message.get("method") == "baton/diagnostics" and len(editor.sent("baton/diagnostics")) == 2:
            editor.others = {"diagnostics": [again, again | {"line": 0, "message": "Only the linter knows"}]}

    editor.others, editor.on_message = {"diagnostics": [], "watched": True}, report_late
    agent = await Agent(world).start()
    try:
        turn = await agent.propose(
            call("edit_file", path="a.toy", old_text="one", new_text="first")
            + call("edit_file", path="a.toy", old_text="two", new_text="BROKEN")
        )
        await file.marked(0, 9)
        harmless, harmful = (
            one["message"] for one in editor.sent("textDocument/publishDiagnostics")[-1]["diagnostics"]
        )
        assert "Would add an error at a.toy:10: It is broken" in harmful and "error" not in harmless
        await file.choose(9, "Accept all")
        told = await turn.told()
    finally:
        await agent.close()
    assert "a.toy:10: It is broken" in told and "a.toy:1: Only the linter knows" in told
    assert "other words" not in told
