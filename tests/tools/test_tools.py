"""Reading, searching, moving and deleting, and calls that make no sense."""

import asyncio
import os
import re
import zlib

from tests.support.acp import REJECT
from tests.support.model import Step, call


async def results(model, editor, *calls):
    """What the model is told of these calls, made in one reply."""
    model.script(sum(calls, Step()), "Done.")
    await (await editor.new()).prompt("Go")
    return model.last.results


async def test_a_long_file_is_read_in_ranges(model, world, editor):
    world.write("long.txt", "".join(f"row-{n}.\n" for n in range(1, 5001)))
    start, middle = await results(
        model,
        editor,
        call("read_file", path="long.txt"),
        call("read_file", path="long.txt", offset=4000, limit=2),
    )
    assert "row-1." in start and "row-5000." not in start and "offset" in start
    assert re.findall(r"row-(\d+)", middle) == ["4000", "4001"]


async def test_long_output_is_cut_and_the_rest_can_be_read_unasked(model, world, editor):
    def read_the_rest(request):
        return call("read_file", path=re.search(r"/\S+\.log", request.results[0])[0], offset=50_000, limit=1)

    model.script(call("shell", command="seq 100000"), read_the_rest, "Done.")
    await (await editor.new()).prompt("Go")
    output, rest = model.last.all_results
    assert len(output) < 60_000 and output.startswith("1\n") and "\n100000" in output
    assert "\n50000\n" not in output and "\t50000" in rest and len(editor.questions) == 1


async def test_searches_honour_ignore_files_and_take_patterns_as_text(model, world, editor):
    for name in ("src/a.py", "src/naïve name.py", ".github/ci.py", "build/b.py"):
        world.write(name, "needle --version\n")
    world.write(".gitignore", "build/\n")
    calls = call("grep", pattern="needle"), call("grep", pattern="--version"), call("glob", pattern="**/*.py")
    for found in await results(model, editor, *calls):
        assert [line.partition(":")[0] for line in found.splitlines()[:-1]] == [
            *(".github/ci.py", "src/a.py", "src/naïve name.py")
        ]
        assert found.endswith("\n[Skipped ignored (set include_ignored): build/]")


async def test_reads_in_one_reply_run_side_by_side(model, world, launch):
    editor = await launch(buffers={})
    both, read = asyncio.Barrier(2), editor.read_buffer

    async def only_together(path):
        await both.wait()
        return await read(path)

    editor.read_buffer = only_together
    calls = [call("read_file", path=str(world.write(name, f"in {name}\n"))) for name in "ab"]
    assert await results(model, editor, *calls) == ["1\tin a\n", "1\tin b\n"]


async def test_moving_and_deleting_wait_for_approval(model, world, launch):
    world.write("old.txt", "kept\n")
    world.write("junk.txt", "junk\n")
    calls = call("move_file", path="old.txt", to="new/name.txt"), call("delete_file", path="junk.txt")
    await results(model, editor := await launch(answer=REJECT), *calls)
    assert world.exists("old.txt") and world.exists("junk.txt") and not world.exists("new")
    assert "new/name.txt" in str(editor.questions[0].call) and "junk.txt" in str(editor.questions[0].call)
    await results(model, await launch(), *calls)
    assert (
        world.read("new/name.txt") == "kept\n"
        and not world.exists("old.txt")
        and not world.exists("junk.txt")
    )


async def test_a_move_never_overwrites(model, world, editor):
    world.write("a", "first")
    world.write("b", "second")
    [told] = await results(model, editor, call("move_file", path="a", to="b"))
    assert "exists" in told and (world.read("a"), world.read("b")) == ("first", "second")


async def test_a_call_that_makes_no_sense_fails_alone_and_says_why(model, world, editor):
    world.write("binary", zlib.compress(str(list(range(500))).encode()))
    world.write("folder/x", "")
    world.path("loop").symlink_to("loop")
    os.mkfifo(world.path("pipe"))
    mistakes = [
        (call("no_such_tool"), "no_such_tool"),
        (call("read_file"), "path"),
        (call("read_file", path=7), "path"),
        (call("read_file", "[]"), "object"),
        (call("read_file", path="absent"), "absent"),
        (call("read_file", path="binary"), "binary"),
        (call("read_file", path="loop"), "loop"),
        (call("read_file", path="pipe"), "pipe"),
        (call("read_file", path="a\0b"), "not a path"),
        (call("read_file", path="x" * 5000), "long"),
        (call("grep", pattern="("), "unclosed"),
        (call("edit_file", path="absent", old_text="a", new_text="b"), "absent"),
        (call("write_file", path="folder", content=""), "folder"),
        (call("write_file", path="half", content="\ud83d"), "json"),
        (call("shell", command=" "), "empty"),
    ]
    told = await results(model, editor, *(mistake for mistake, _ in mistakes))
    assert [text for text, (_, word) in zip(told, mistakes, strict=True) if word not in text.lower()] == []
    [updates] = editor.updates.values()
    assert (
        sum(update.get("status") == "failed" for update in updates) == len(mistakes) and not editor.questions
    )


async def test_a_root_and_files_with_awkward_names(model, world, editor):
    root = world.repository("my [app] 日本 $HOME")
    world.write(root / "-rf *.txt", "needle\n")
    model.script(
        call("glob", pattern="*.txt") + call("grep", pattern="needle"), call("shell", command="ls"), "Done."
    )
    await (await editor.new(root)).prompt("Go")
    assert all("-rf *.txt" in told for told in model.last.all_results)


async def test_a_question_from_the_model_is_answered_by_a_choice(model, launch):
    editor = await launch(
        answer=lambda asked: next(o.option_id for o in asked.options if o.name == "Postgres")
    )
    [told] = await results(model, editor, call("ask_user", question="Which?", choices=["SQLite", "Postgres"]))
    assert "Postgres" in told and "SQLite" not in told
