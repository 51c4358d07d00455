"""Text that would be lost or doubled, and turns that would not stop or not go on."""

import asyncio
import os
import stat

from tests.support.acp import ALLOW, HOLD
from tests.support.model import Gate, call, fail, say
from tests.support.steps import edit, read, shell, turn
from tests.support.world import until


async def test_an_undo_with_a_conflict_puts_a_line_back_once(editor, world):
    world.write("a.txt", "one\ngone\ntwo\nthree\nfour\nfive\n")
    session = await editor.new()
    await turn(session, edit("a.txt", "gone\n", "") + edit("a.txt", "five", "FIVE"))
    world.write("a.txt", "one\ntwo, mine\nthree\nfour\nFIVE, mine\n")
    assert "Conflict" in (await session.prompt("/undo")).text
    assert world.read("a.txt") == "one\ngone\ntwo, mine\nthree\nfour\nFIVE, mine\n"


async def test_a_line_that_the_user_saved_and_typed_beside_is_not_doubled(launch, world):
    path = str(world.write("a.txt", "one\ntwo\nthree\nfour\nfive\n"))
    editor = await launch(buffers={})
    session = await editor.new()
    await turn(session, read("a.txt"))
    world.write("a.txt", "one\nsaved\ntwo\nthree\nfour\nfive\n")
    editor.buffers[path] = "one\nsaved\ntwo, typed\nthree\nfour\nfive\n"
    await turn(session, edit("a.txt", "five", "FIVE"))
    assert editor.buffers[path] == "one\nsaved\ntwo, typed\nthree\nfour\nFIVE\n"


async def test_typing_beside_an_unsaved_insertion_is_not_taken_for_undoing_it(launch, model, world):
    path = str(world.write("a.txt", "one\ntwo\n"))
    editor = await launch(buffers={}, saves=False)
    session = await editor.new()
    await turn(session, edit("a.txt", "one\n", "one\nadded\n"))
    editor.buffers[path] = "one\nadded\ntwo, typed\n"
    await turn(session, shell("cat a.txt"))
    assert "undone" not in model.last.text and "added" in model.last.results[0]


async def test_undoing_a_move_leaves_a_file_with_unsaved_changes_where_it_is(launch, world):
    world.write("a.txt", "a\n")
    editor = await launch(buffers={})
    session = await editor.new()
    await turn(session, call("move_file", path="a.txt", to="b.txt"))
    editor.buffers[str(world.path("b.txt"))] = "a\ntyped\n"
    assert "Conflict" in (await session.prompt("/undo")).text
    assert world.exists("b.txt")


async def test_a_deleted_secret_comes_back_private(editor, world):
    world.write(".env", "TOKEN=hunter2\n").chmod(0o600)
    session = await editor.new()
    await turn(session, call("delete_file", path=".env"))
    await session.prompt("/undo")
    assert world.read(".env") == "TOKEN=hunter2\n"
    assert stat.S_IMODE(world.path(".env").stat().st_mode) == 0o600


async def test_file_names_that_are_not_utf8_spoil_no_turn_and_no_undo(editor, model, world):
    session = await editor.new()
    await turn(session, shell(r"echo x > $'caf\xe9.txt'"), read("cafe.txt"))
    assert "does not exist" in model.last.results[0]
    assert "+x" in (await session.prompt("/diff")).text
    assert "Undid" in (await session.prompt("/undo")).text
    assert os.listdir(world.root) == [".git"]


async def test_a_cancel_while_a_parked_edit_lands_stops_the_turn(launch, model, world):
    world.write("a.txt", "a\n")
    first = await launch(answer=HOLD)
    parked = await first.new()
    model.script(edit("a.txt", "a", "b"), "Carried on.")
    parked.start("Go.")
    await first.question()
    await first.kill()
    editor = await launch(answer=HOLD, buffers={})
    writing, release, usual = asyncio.Event(), asyncio.Event(), editor.write_buffer

    async def slow_write(path, content):
        writing.set()
        await release.wait()
        await usual(path, content)

    editor.write_buffer = slow_write
    session = await editor.load(parked.id)
    (await editor.question()).answer(ALLOW)
    await until(writing.is_set, "the write")
    await session.cancel()
    await session.stores("cancel_asked")
    release.set()
    await session.stores("turn_ended")
    assert len(model.requests) == 1


async def test_a_waiting_read_outlives_its_process_though_its_neighbour_ran(launch, model, world):
    one, two = (world.write(world.folder / name, f"text {name}\n") for name in ("one", "two"))
    first = await launch(answer=HOLD)
    parked = await first.new()
    model.script(read(one) + read(two))
    parked.start("Go.")
    (await first.question()).answer(ALLOW)
    await parked.stores('"begun"')
    await first.kill()
    editor = await launch(answer=HOLD)
    session = await editor.load(parked.id)
    question = await editor.question()
    model.script("Done.")
    question.answer(ALLOW)
    await session.stores("turn_ended")
    assert len(model.requests) == 2 and "text two" in model.last.results[1]


async def test_a_prompt_too_long_for_the_model_does_not_spoil_the_next(editor, model):
    def reply(request):
        too_long = "This model's maximum context length is 8000 tokens."
        return fail(400, too_long) if len(request.text) > 30_000 else "Fine."

    model.otherwise = reply
    session = await editor.new()
    prompt = [{"type": "text", "text": "a long log line\n" * 5000}]
    assert "error" in await editor.request("session/prompt", sessionId=session.id, prompt=prompt)
    assert "Fine." in (await session.prompt("Never mind the log.")).text


async def test_reading_the_start_of_a_growing_log_does_not_store_it_each_time(editor, world):
    session = await editor.new()
    log = world.write("server.log", "".join(f"{os.urandom(50).hex()}\n" for _ in range(60_000)))
    for _ in range(3):
        await turn(session, read(log, limit=5))
        with log.open("a") as file:
            file.write("more\n")
    assert world.sql("SELECT total(length(data)) FROM texts")[0][0] < 1_000_000


async def test_what_was_saved_during_a_command_can_be_had_back_after_an_undo(editor, model, world):
    session = await editor.new()
    model.script(shell("touch began; until [ -e mine.txt ]; do sleep 0.02; done"), "Done.")
    running = session.start("Go.")
    await until(lambda: world.exists("began"), "the command")
    world.write("mine.txt", "my work\n")
    await running
    assert "/redo" in (await session.prompt("/undo")).text
    await session.prompt("/redo")
    assert world.read("mine.txt") == "my work\n"


async def test_a_steer_runs_once_though_its_sender_hears_nothing_of_the_turn(launch, model, world):
    first, second, gate = await launch(), await launch(), Gate()
    session = await first.new()
    model.script(gate + say("One."))
    model.otherwise = "Two."
    running = session.start("Go.")
    await until(lambda: gate.reached, "the request")
    # Without its doorbell the turn ends unannounced, so the sender finds the lock free before it reads the log.
    (doorbell,) = (world.home / "run").glob(f"{first.process.pid}-*")
    doorbell.unlink()
    steering = (await second.load(session.id)).start("Also this.", steer=True)
    await session.stores("Also this.")
    gate.open()
    await running
    await steering
    assert model.last.text.count("Also this.") == 1 and len(model.requests) == 2
