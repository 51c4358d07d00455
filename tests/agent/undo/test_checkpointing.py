"""What is and is not recorded as the work of a command."""

import json

from tests.support.model import Gate, call
from tests.support.world import until

HELD = call("shell", command="echo 1 > ours; touch ~/began; until [ -e ~/end ]; do sleep 0.02; done")


def spans(world):
    rows = world.sql("SELECT body FROM events WHERE kind = 'checkpointed' ORDER BY seq")
    return [json.loads(body) for (body,) in rows]


def spared(world):
    return {path.removeprefix(f"{world.root}/") for path in spans(world)[-1].get("spared", ())}


async def test_what_another_session_writes_meanwhile_is_spared(launch, model, world):
    for name in ("edited", "gone", "from"):
        world.write(name, "old\n")
    one, other = await (await launch()).new(), await (await launch()).new()
    model.script(HELD)
    running = one.start("Wait.")
    await until((world.user / "began").exists)
    model.script(
        call("edit_file", path="edited", old_text="old", new_text="new"),
        call("write_file", path="new/deep/file", content="x\n"),
        call("delete_file", path="gone"),
        call("move_file", path="from", to="to"),
        call("shell", command="echo 1 > built"),
        "Done.",
        "Done.",
    )
    await other.prompt("Work.")
    (world.user / "end").touch()
    await running
    assert spared(world) == {"edited", "new", "new/deep", "new/deep/file", "gone", "from", "to", "built"}


async def test_what_is_written_while_the_model_thinks_is_in_no_span(editor, model, world):
    session = await editor.new()
    first, second = Gate(), Gate()
    model.script(first + call("shell", command="expr 1"), second + call("shell", command="expr 2"), "Done.")
    running = session.start("Go.")
    await until(lambda: first.reached and list(world.home.glob("checkpoints/*/refs/kept/*")))
    world.write("mine", "1\n")
    first.open()
    await until(lambda: second.reached)
    world.write("mine", "2\n")
    second.open()
    await running
    assert spans(world) == []


async def test_a_command_that_changes_only_ignored_files_is_recorded(editor, model, world):
    world.write(".gitignore", "out/\n")
    world.write("out/a", "1\n")
    session = await editor.new()
    model.script(
        call("shell", command="mkdir __pycache__"), call("shell", command="echo 22 > out/a"), "Done."
    )
    await session.prompt("Go.")
    assert len(spans(world)) == 1
