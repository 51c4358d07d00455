"""What is stored stays in proportion to the work."""

from tests.support.model import call


async def test_a_plan_for_a_very_long_line_is_stored_compressed_and_opens_again(model, world, launch):
    line = "".join(f"function f{n}(a){{return a+{n}}};" for n in range(20_000))
    world.write("bundle.js", f"{line}\n")
    edit = call("edit_file", path="bundle.js", old_text="return a+777}", new_text="return a-777}")
    model.script(call("read_file", path="bundle.js"), edit, "Done.")
    session = await (await launch()).new()
    await session.prompt("Subtract")
    assert "a-777" in world.read("bundle.js")
    assert world.sql("SELECT sum(length(body)) FROM events")[0][0] < len(line) / 2

    await (await (await launch()).load(session.id)).prompt("/undo")
    assert world.read("bundle.js") == f"{line}\n"
