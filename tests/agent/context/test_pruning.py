import base64
import re

import pytest

from tests.support.acp import REJECT
from tests.support.model import call, fail, think
from tests.support.steps import edit, read, shell, turn, write


def module(name, lines=600):
    return "".join(f"{name}_value_{n} = lookup({n}, strict=True)\n" for n in range(lines))


def picture(number, size=50):
    return b"\x89PNG\r\n\x1a\n" + bytes([number]) * size


def count(world, kind):
    return len(world.sql("SELECT 1 FROM events WHERE kind = ?", kind))


def saved_in(note):
    return re.search(r"It is in (\S+?\.(txt|png))", note)[1]


async def test_earlier_turns_are_masked_once_and_each_result_can_be_had_again(launch, model, world):
    for name in "abc":
        world.write(f"{name}.py", module(name))
    world.write("skills/ship/SKILL.md", "Tag the release first.\n" * 60)
    editor = await launch()
    session = await editor.new()
    steps = shell("seq 500000 502000"), read("skills/ship/SKILL.md"), read("a.py"), read("b.py"), read("c.py")
    await turn(session, *steps)
    assert "a_value_7 " in model.last.text and count(world, "masked") == 0

    await turn(session)
    masked = model.last
    assert "501000" not in masked.text and "a_value_7 " not in masked.text
    assert "c_value_7 " in masked.text and "Tag the release" in masked.text and len(masked.prompts) == 2
    await editor.kill()

    again = await (await launch()).load(session.id)
    await again.prompt("/mode accept-edits")
    again.editor.answer = REJECT
    assert await turn(again, read(saved_in(masked.all_results[0])), write("a.py"), read("a.py")) == 1
    assert model.last.messages[: len(masked.messages)] == masked.messages and count(world, "masked") == 1
    output, _, reread = model.last.all_results[-3:]
    assert "501000" in output and "a_value_7 " in reread
    assert world.read("a.py") == module("a"), "it replaced a file that it no longer had"
    assert world.sql("SELECT 1 FROM events WHERE kind = 'tool_ended' AND instr(body, 'b_value_7 ')")


async def test_a_little_old_output_is_not_worth_breaking_the_cache(editor, model, world):
    for name in "ab":
        world.write(f"{name}.py", module(name))
    session = await editor.new()
    await turn(session, read("a.py"), read("b.py"))
    await turn(session)
    assert "a_value_7 " in model.last.text and count(world, "masked") == 0


async def test_a_file_read_again_brings_what_changed_and_all_of_it_on_asking_twice(editor, model, world):
    world.write("a.py", module("a"))
    session = await editor.new()
    change = edit("a.py", "a_value_300 = ", "inserted = 1\na_value_300 = ")
    await turn(session, read("a.py"), change, read("a.py"), read("a.py"), read("a.py", offset=100, limit=200))
    _, _, short, whole, part = model.last.all_results
    assert "301\tinserted = 1" in short and "601\ta_value_599 " in short and len(short) < 1500
    assert whole.count("lookup") == 600 and part.count("lookup") == 200


async def test_a_second_test_run_brings_what_differs_and_goes_with_the_first(editor, model, world):
    world.write("check.sh", 'seq -f "case %g passed" 700; echo "$1"; seq -f "slow case %g passed" 700')
    world.write("a.py", module("a", 900))
    world.write("b.py", module("b"))
    session = await editor.new()
    await turn(session, shell("sh check.sh broken"), read("a.py"), read("b.py"), shell("sh check.sh mended"))
    assert "mended" in model.last.results[0] and len(model.last.results[0]) < 1000
    await turn(session)
    assert "as before" not in model.last.text
    assert "case 350 passed" in world.read(saved_in(model.last.all_results[-1]))


@pytest.mark.parametrize("window", [8192, 32768])
async def test_parallel_reads_in_a_small_window_all_arrive(editor, model, world, window):
    world.configure(f"[providers.openai]\ncontext_window = {window}\n")
    names = [f"m{n}" for n in range(9)]
    for name in names:
        world.write(f"{name}.py", module(name, 800))
    batches = [names[at : at + 3] for at in (0, 3, 6)]
    steps = [read(f"{a}.py") + read(f"{b}.py") + read(f"{c}.py") for a, b, c in batches]
    await turn(await editor.new(), *steps)
    for batch, request in zip(batches, model.requests[1:], strict=True):
        assert len(request.data) < 4 * window
        for name, result in zip(batch, request.results, strict=True):
            assert f"{name}_value_20 " in result and "do not fit" in result


@pytest.mark.parametrize(
    "refusal",
    [
        "The decoder prompt (length 41000) is longer than the maximum model length of 16000.",
        "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 16000.",
        "Payload exceeds what this deployment takes",
    ],
)
async def test_a_refusal_for_length_in_any_words_keeps_the_new_results(editor, model, world, refusal):
    for name in "abc":
        world.write(f"{name}.py", module(name))
    await turn(await editor.new(), read("a.py"), read("b.py") + read("c.py"), fail(400, refusal))
    assert len(model.last.data) < 0.75 * len(model.requests[-2].data)
    assert "b_value_20 " in model.last.results[0] and "c_value_20 " in model.last.results[1]


async def test_a_long_turn_in_a_huge_window_masks_before_it_summarises(editor, model, world):
    world.configure("[agent]\ncompact_at = 40000\n[providers.openai]\ncontext_window = 1000000\n")
    for n in range(12):
        world.write(f"m{n}.py", module(f"m{n}"))
    await turn(await editor.new(), *(read(f"m{n}.py") for n in range(12)))
    assert all(f"m{n}_value_599 " in request.news for n, request in enumerate(model.requests[1:]))
    assert max(len(request.data) for request in model.requests) < 40000 * 4.5
    assert count(world, "compacted") == 0 and 1 <= count(world, "masked") <= 4


@pytest.mark.parametrize(
    ("dialect", "kept"), [("anthropic", ["One."]), ("responses", ["One.", "Two.", "Three."])]
)
async def test_signed_reasoning_after_a_mask_goes_only_where_it_covers_the_history(
    launch, model, world, dialect, kept
):
    world.use(dialect)
    for name in "abc":
        world.write(f"{name}.py", module(name))
    session = await (await launch()).new()
    await turn(
        session, think("One.") + read("a.py"), think("Two.") + read("b.py"), think("Three.") + read("c.py")
    )
    await turn(session, think("Four.") + call("glob", pattern="*"))
    assert [text for message in model.last.messages for text, _ in message.thoughts] == [*kept, "Four."]


async def test_old_images_are_masked_in_batches_and_can_be_read_again(editor, model, world):
    for n in range(45):
        world.write(f"{n}.png", picture(n))
    session, pasted = await editor.new(), base64.b64encode(picture(99)).decode()
    model.script(*(read(f"{n}.png") for n in range(45)), "Seen.")
    await session.prompt("Look.", {"type": "image", "mimeType": "image/png", "data": pasted})
    for n, request in enumerate(model.requests[1:]):
        assert base64.b64decode(request.images[-1]) == picture(n) and len(request.images) <= 20
    assert pasted not in model.last.images and count(world, "masked") == 2
    await turn(session, read(saved_in(model.last.prompts[0])))
    assert model.last.images[-1] == pasted


async def test_the_cut_form_of_a_secret_file_is_masked_in_an_export(editor, model, world):
    world.configure("[providers.openai]\ncontext_window = 8000\n")
    world.write(".env", "".join(f"SETTING_{n}=plum\n" for n in range(900)))
    session = await editor.new()
    await turn(session, read(".env"))
    assert "SETTING_3=plum" in model.last.text and count(world, "masked") == 1
    exported = (await world.arun("sessions", "export", session.id)).stdout
    assert "SETTING_3=" in exported and "plum" not in exported
