"""Work started from an editor that has no plugin."""

from pygls.uris import to_fs_path

from tests.lsp.agent import TEXT, changed, edits
from tests.lsp.editor import at, capabilities
from tests.support.model import Gate, call, fail, say
from tests.support.world import until

LONG = "It counts. " * 30


def progress(editor):
    return [params["value"] for params in editor.sent("$/progress")]


async def ended(editor, count=1):
    await until(lambda: [value["kind"] for value in progress(editor)].count("end") == count, "the turn's end")


async def test_fixing_a_diagnostic(lsp, world, model):
    editor = await lsp()
    file = editor.open("a.py")
    file.type("line 4", "unsaved 4")
    model.script(edits("a.py", 2), "Fixed it.")
    problem = {"range": {"start": at(2), "end": at(2, 4)}, "message": "Too quiet", "source": "lint"}
    await file.choose(2, "Baton: fix “Too quiet”", diagnostics=[problem])
    await until(lambda: any("waiting for you" in value.get("message", "") for value in progress(editor)))
    await file.choose(2, "Accept hunk")
    await editor.says("Fixed it.")  # which follows the end of its progress
    await ended(editor)
    assert b"a.py:3: Too quiet" in model.requests[0].data and b"unsaved 4" in model.requests[0].data
    assert file.text == changed(TEXT, 2).replace("line 4", "unsaved 4") and editor.said == "Baton: Fixed it."
    assert world.sql("SELECT source, root FROM sessions") == [("acp", str(world.root))]


async def test_a_comment_is_carried_out_in_its_own_folder(lsp, world, model):
    other = world.repository("other")
    editor = await lsp(folders=[world.root, other])
    file = editor.open(world.write(other / "b.c", 'puts("baton: no");\nint x; /* baton: make a file */\n'))
    assert await file.titles(0) == []
    model.script(call("shell", command="touch made"), "Made.")
    action = await file.action(1, "Baton: do “make a file”")
    await editor.run(action)
    await editor.says("touch made")
    await file.choose(0, "Allow: run touch made")
    await ended(editor)
    assert (other / "made").exists()
    file.type("make a file", "never mind")
    await editor.run(action)
    assert "out of date" in editor.said and len(model.requests) == 2


async def test_an_explanation_opens_as_a_document(lsp, world, model):
    editor = await lsp()
    file = editor.open("a.py")
    model.script(f"{LONG} ![x](http://example.invalid/x.png)")
    await file.choose(3, "Baton: explain", end=at(5))
    (shown,) = await until(lambda: editor.sent("window/showDocument"))
    text = world.read(to_fs_path(shown["uri"]))
    assert LONG in text and "baton --resume" in text and "![" not in text
    assert b"line 3\\nline 4\\n" in model.last.data and b"line 5" not in model.last.data


async def test_without_show_document_the_reply_hangs_on_its_line(lsp, model):
    editor = await lsp(offers=capabilities("utf-16") | {"window": {}})
    file = editor.open("a.py")
    model.script(LONG)
    assert await file.titles(3, end=at(3, 1)) == []
    await file.choose(3, "Baton: explain", end=at(3, 4))
    await file.marked(3)
    file.splice(0, 0, "\n")
    await file.marked(4)
    assert LONG.strip() in await file.hover(4) and "hover on line 4" in editor.said
    await file.choose(4, "Baton: dismiss")
    await file.marked()


async def test_stopping_and_failing(lsp, model, world):
    editor = await lsp()
    file = editor.open("a.py")
    gates = [Gate(), Gate()]
    model.script(say("One") + gates[0], say("Two") + gates[1], fail(400, "the model is on strike"))
    await file.choose(0, "Baton: explain", end=at(2))
    await until(lambda: gates[0].reached)
    await file.choose(9, "Baton: stop")
    await ended(editor)
    await file.choose(0, "Baton: explain", end=at(2))
    await until(lambda: gates[1].reached)
    editor.notify("window/workDoneProgress/cancel", **editor.sent("window/workDoneProgress/create")[1])
    await ended(editor, 2)
    await file.choose(0, "Baton: explain", end=at(2))
    await editor.says("on strike")
    await editor.open(world.write(".env", "KEY=1\nOTHER=2\n")).choose(0, "Baton: explain", end=at(2))
    assert "may hold secrets" in editor.said and len(model.requests) == 3


async def test_with_no_model_it_says_how_to_set_one_up(lsp, world):
    world.forget_model()
    editor = await lsp()
    await editor.open("a.py").choose(0, "Baton: explain", end=at(2))
    assert "baton setup" in editor.said


async def test_a_waiting_turn_is_parked_at_shutdown_and_goes_on_after_a_restart(lsp, model):
    editor = await lsp()
    file = editor.open("a.py")
    model.script(edits("a.py", 2), "All done.")
    await file.choose(0, "Baton: explain", end=at(2))
    await file.marked(2)
    await editor.call("shutdown")
    editor.notify("exit")
    assert await editor.exit_code() == 0
    editor = await lsp()
    file = editor.open("a.py")
    await file.choose(2, "Accept hunk")
    await until(lambda: editor.sent("window/showDocument"))
    assert file.text == changed(TEXT, 2) and len(model.requests) == 2
