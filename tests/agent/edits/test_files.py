"""An edit changes the bytes of its span and nothing else, on the disk and in the editor's buffers."""

import asyncio

import pytest
from acp import RequestError

from tests.support.acp import ALLOW, HOLD, REJECT
from tests.support.model import call

BOM = b"\xef\xbb\xbf"
LONG = "top\n" + "".join(f"line {n}\n" for n in range(12)) + "target\n"


def read(path="a.txt"):
    return call("read_file", path=path)


def edit(old, new, path="a.txt"):
    return call("edit_file", path=path, old_text=old, new_text=new)


def overwrite(content, path="a.txt"):
    return call("write_file", path=path, content=content)


def utf16(text, order):
    return ("\ufeff" + text).encode(f"utf-16-{order}")


EXACT = {
    "crlf": (b"one\r\ntwo\r\nthree\r\n", edit("one\ntwo", "1\n1.5\n2"), b"1\r\n1.5\r\n2\r\nthree\r\n"),
    "crlf-overwrite": (b"one\r\ntwo\r\n", overwrite("one\n2\n3\n"), b"one\r\n2\r\n3\r\n"),
    "mixed-ends": (b"a\r\nb\nc\r\nd\n", edit("c", "C"), b"a\r\nb\nC\r\nd\n"),
    "bom-line-1": (BOM + b"one\ntwo\n", edit("one", "1"), BOM + b"1\ntwo\n"),
    "bom-overwrite": (BOM + b"one\n", overwrite("new\n"), BOM + b"new\n"),
    "bom-sent-too": (BOM + b"one\n", overwrite("\ufeffnew\n"), BOM + b"new\n"),
    "cp1252": (
        b"# caf\xe9 \x93hi\x94\n\nsize = 1\n",
        edit("= 1", "= 2"),
        b"# caf\xe9 \x93hi\x94\n\nsize = 2\n",
    ),
    "utf-16-le": (utf16("né\r\none\r\n", "le"), edit("né\none", "né\ntwo"), utf16("né\r\ntwo\r\n", "le")),
    "utf-16-be": (utf16("né\none\n", "be"), edit("né\none", "né\ntwo"), utf16("né\ntwo\n", "be")),
    "no-newline": (b"a\nb", edit("b", "c"), b"a\nc"),
    "one-newline": (b"a\nb\n", edit("b", "c"), b"a\nc\n"),
    "two-newlines": (b"a\nb\n\n", edit("b", "c"), b"a\nc\n\n"),
    "form-feed": ("a\x0cb\u2028c\nd\n".encode(), edit("d", "e"), "a\x0cb\u2028c\ne\n".encode()),
}


@pytest.mark.parametrize("buffers", [None, {}], ids=["disk", "fs"])
async def test_edits_are_byte_exact(model, world, launch, buffers):
    editor = await launch(buffers=buffers)
    got = {}
    for name, (before, change, _) in EXACT.items():
        path = world.write("a.txt", before)
        model.script(read(), change, "Done.")
        await (await editor.new()).prompt("Change it")
        got[name] = path.read_bytes()
    assert got == {name: after for name, (_, _, after) in EXACT.items()}


async def test_text_that_the_encoding_cannot_hold_changes_nothing(model, world, editor):
    path = world.write("a.txt", b"caf\xe9 au lait\nsize = 1\n")
    model.script(read(), edit("= 1", "= 日本"), "Done.")
    turn = await (await editor.new()).prompt("Change it")
    assert path.read_bytes() == b"caf\xe9 au lait\nsize = 1\n"
    assert turn.calls[-1]["status"] == "failed"


async def test_links_and_the_mode_survive(model, world, editor):
    target = world.write("real.sh", "echo old\n")
    target.chmod(0o751)
    world.path("soft").symlink_to("real.sh")
    world.path("hard").hardlink_to(target)
    model.script(read("soft"), edit("old", "new", "soft"), "Done.")
    await (await editor.new()).prompt("Change it")
    assert world.read("real.sh") == world.read("hard") == "echo new\n"
    assert world.path("soft").is_symlink() and target.stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize(("old", "hint"), [("colour = blue", "color = blue"), ("same", "lines 1, 3")])
async def test_old_text_that_matches_nowhere_or_twice_changes_nothing(model, world, editor, old, hint):
    world.write("a.txt", text := "same\ncolor = blue\nsame\n")
    model.script(read(), edit(old, "x"), "Done.")
    turn = await (await editor.new()).prompt("Change it")
    assert world.read("a.txt") == text and not editor.questions
    assert turn.calls[-1]["status"] == "failed" and hint in model.last.results[0]


async def test_an_unsaved_buffer_is_what_is_read_diffed_and_changed(model, world, launch):
    path = str(world.write("a.txt", "saved\n"))
    editor = await launch(buffers={path: "saved\ntyped\n"})
    model.script(read(), edit("saved", "edited"), "Done.")
    await (await editor.new()).prompt("Change it")
    assert "typed" in model.last.all_results[0]
    [diff] = editor.questions[0].diffs
    assert (diff["oldText"], diff["newText"]) == ("saved\ntyped\n", "edited\ntyped\n")
    assert editor.buffers[path] == "edited\ntyped\n"


async def test_a_stale_buffer_does_not_undo_what_a_command_did(model, world, launch):
    path = str(world.write("a.txt", LONG))
    editor = await launch(buffers={path: LONG})
    model.script(read(), call("shell", command="echo appended >> a.txt"), edit("top", "TOP"), "Done.")
    await (await editor.new()).prompt("Change it")
    assert world.read("a.txt") == LONG.replace("top", "TOP") + "appended\n"


@pytest.mark.parametrize("change", [edit("target", "hit"), overwrite(LONG.replace("target", "hit"))])
@pytest.mark.parametrize("where", ["disk", "buffer"])
async def test_typing_during_review_is_kept(model, world, launch, change, where):
    path = str(world.write("a.txt", LONG))
    editor = await launch(answer=HOLD, buffers={path: LONG} if where == "buffer" else None)
    model.script(read(), change, "Done.")
    running = (await editor.new()).start("Change it")
    question = await editor.question()
    if where == "buffer":
        editor.buffers[path] = "typed\n" + LONG
    else:
        world.write("a.txt", "typed\n" + LONG)
    question.answer(ALLOW)
    await running
    assert world.read("a.txt") == "typed\n" + LONG.replace("target", "hit")


async def test_an_overwrite_keeps_what_was_typed_since_the_model_read(model, world, editor):
    world.write("a.txt", LONG)
    model.script(read(), "Read.", overwrite(LONG.replace("target", "hit")), "Done.")
    session = await editor.new()
    await session.prompt("Read it")
    world.write("a.txt", "typed\n" + LONG)
    await session.prompt("Change it")
    assert world.read("a.txt") == "typed\n" + LONG.replace("target", "hit")


async def test_the_users_change_to_the_same_lines_wins_and_the_model_is_told(model, world, launch):
    world.write("a.txt", LONG)
    editor = await launch(answer=HOLD)
    model.script(read(), edit("target", "hit") + edit("top", "TOP"), "Done.")
    running = (await editor.new()).start("Change it")
    question = await editor.question()
    world.write("a.txt", LONG.replace("target", "mine"))
    question.answer(ALLOW)
    await running
    assert world.read("a.txt") == LONG.replace("target", "mine").replace("top", "TOP")
    assert "conflict" in model.last.news.lower()


async def test_the_edits_of_one_reply_are_offered_together(model, world, launch):
    world.write("a.txt", "one\n")
    editor = await launch(answer=HOLD)
    model.script(
        read(), edit("one", "two") + edit("two", "three") + overwrite("new\n", "deep/b.txt"), "Done."
    )
    running = (await editor.new()).start("Change them")
    question = await editor.question()
    offered = {diff["path"]: (diff.get("oldText"), diff["newText"]) for diff in question.diffs}
    assert offered == {
        str(world.path("a.txt")): ("one\n", "three\n"),
        str(world.path("deep/b.txt")): (None, "new\n"),
    }
    assert not world.exists("deep")
    question.answer(ALLOW)
    await running
    assert (world.read("a.txt"), world.read("deep/b.txt")) == ("three\n", "new\n")
    assert len(editor.questions) == 1


async def test_a_file_made_during_review_is_not_overwritten(model, world, launch):
    editor = await launch(answer=HOLD)
    model.script(overwrite("the model's\n"), "Done.")
    running = (await editor.new()).start("Make it")
    question = await editor.question()
    world.write("a.txt", "the user's\n")
    question.answer(ALLOW)
    assert (await running).calls[0]["status"] == "failed"
    assert world.read("a.txt") == "the user's\n"


async def test_a_command_asks_while_an_accepted_edit_is_unsaved(model, world, launch):
    path = str(world.write("a.txt", "old\n"))
    editor = await launch(answer=HOLD, buffers={path: "old\n"}, saves=False)
    model.script(read(), edit("old", "new"), call("shell", command="cp a.txt copy"), "Done.")
    running = (await editor.new(mode="accept-edits")).start("Change it")
    editor.answer = lambda question: REJECT if "save" in str(question.call).lower() else ALLOW
    await running
    assert editor.buffers[path] == "new\n"
    assert not world.exists("copy") and "a.txt" in model.last.results[0]


async def test_the_model_is_told_of_an_edit_that_the_user_undid(model, world, editor):
    world.write("a.txt", "old\n")
    model.script(read(), edit("old", "new"), "Done.", "I see.")
    session = await editor.new()
    await session.prompt("Change it")
    world.write("a.txt", "old\n")
    await session.prompt("Go on")
    assert "a.txt" in model.last.news


async def test_an_editor_that_opened_the_root_by_a_link_is_asked_by_its_own_paths(model, world, launch):
    (link := world.folder / "link").symlink_to(world.root)
    world.write("a.txt", "saved\n")
    editor = await launch(buffers={str(link / "a.txt"): "saved\ntyped\n"})
    model.script(read(), edit("saved", "edited"), "Done.")
    await (await editor.new(link)).prompt("Change it")
    assert "typed" in model.last.all_results[0]
    assert editor.buffers == {str(link / "a.txt"): "edited\ntyped\n"}


async def test_a_write_that_the_editor_refuses_is_not_reported_as_applied(model, world, launch):
    path = str(world.write("a.txt", "old\n"))
    editor = await launch(buffers={path: "old\ntyped\n"})

    async def refuse(*_):
        raise RequestError(-32603, "the buffer is read-only")

    editor.write_buffer = refuse
    model.script(read(), edit("old", "new"), "Done.")
    turn = await (await editor.new()).prompt("Change it")
    assert turn.calls[-1]["status"] == "failed" and "read-only" in model.last.results[0]
    assert world.read("a.txt") == "old\n"


@pytest.mark.parametrize("hangs", ["read_buffer", "write_buffer"])
async def test_cancel_works_while_the_editor_does_not_answer(model, world, launch, hangs):
    editor, asked = await launch(buffers={str(world.write("a.txt", "old\n")): "old\n"}), asyncio.Event()

    async def hang(*_):
        asked.set()
        await asyncio.Future()

    setattr(editor, hangs, hang)
    model.script(read(), edit("old", "new"))
    session = await editor.new()
    running = session.start("Change it")
    await editor.until(asked.is_set, "the request")
    await session.cancel()
    assert (await running).stop == "cancelled" and world.read("a.txt") == "old\n"


async def test_a_folder_that_becomes_a_link_during_review_is_not_followed_out(model, world, launch):
    outside = world.write(world.folder / "outside/x", "").parent
    editor = await launch(answer=HOLD)
    model.script(overwrite("new\n", "folder/a.txt"), "Done.")
    running = (await editor.new()).start("Make it")
    question = await editor.question()
    world.path("folder").symlink_to(outside)
    question.answer(ALLOW)
    assert (await running).calls[0]["status"] == "failed" and not (outside / "a.txt").exists()


async def test_replace_all_covers_what_was_added_since_the_read(model, world, editor):
    world.write("a.txt", "run()\nstop()\n")
    session = await editor.new()
    model.script(read(), "Read.")
    await session.prompt("Look")
    world.write("a.txt", "run()\nstop()\nmine = run()\n")
    model.script(
        call("edit_file", path="a.txt", old_text="run()", new_text="go()", replace_all=True), "Done."
    )
    await session.prompt("Rename it")
    assert world.read("a.txt") == "go()\nstop()\nmine = go()\n"


async def test_only_webp_among_riff_files_is_sent_as_an_image(model, world, editor):
    world.write("sound.webp", b"RIFF\n\0\0\0WAVEfmt \0\0")
    world.write("picture.webp", b"RIFF\n\0\0\0WEBPVP8 \0\0")
    model.script(call("read_file", path="sound.webp"), call("read_file", path="picture.webp"), "Done.")
    await (await editor.new()).prompt("Look")
    assert [len(request.images) for request in model.requests] == [0, 0, 1]
