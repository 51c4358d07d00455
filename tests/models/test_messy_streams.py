"""Replies as ordinary models and servers send them: calls as text, tags, repeats, filler and silence."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_server.messages import ToolResult, ToolSpec
from acp_server.models.dialects import load_dialect
from acp_server.models.request import Request
from tests.models.asking import chunk, sse
from tests.support.model import call, say, stop, think

PROPERTIES = {"command": {"type": "string"}, "timeout": {"type": "integer"}}
SHELL = ToolSpec("shell", "Run.", {"type": "object", "properties": PROPERTIES})
MEANT = {"command": "10", "timeout": 10}
ARGUMENTS = json.dumps(MEANT)
AS_JSON = json.dumps({"name": "shell", "arguments": MEANT})
TAGGED = f"<tool_call>\n{AS_JSON}\n</tool_call>"


def read(*events, messages=(), finish="stop"):
    shown = []
    reader = load_dialect("openai").Reader(shown.append, Request("", messages, [SHELL]))
    for event in (*events, chunk(finish)):
        reader.read((event if isinstance(event, str) else json.dumps(event)).encode())
    reply = reader.reply("issuer", set())
    assert "".join(delta.text for delta in shown) == reply.thought + reply.text
    return reply, reader.meant_a_call


def in_pieces(text, size):
    return [chunk(content=text[at : at + size]) for at in range(0, len(text), size)]


def piece(arguments, id=None, name=None, index=0):
    return chunk(tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}])


def made(reply):
    return [(each.name, json.loads(each.arguments)) for each in reply.calls]


@pytest.mark.parametrize("size", [1, 7, 999])
@pytest.mark.parametrize(
    "text",
    [
        TAGGED,
        f"\n{TAGGED}\n{TAGGED}",
        f"<think>Perhaps {TAGGED.replace('10', '11')}?</think>\n\n{TAGGED}",
        f"<tool_call>{AS_JSON}",
        AS_JSON,
        json.dumps({"type": "function", "function": {"name": "shell", "arguments": ARGUMENTS}}, indent=2),
        "<|python_tag|>" + json.dumps({"name": "shell", "parameters": MEANT}),
        f"[TOOL_CALLS][{AS_JSON}]",
        f"[TOOL_CALLS]shell[ARGS]{ARGUMENTS}",
        f"<function=shell>{ARGUMENTS}</function>",
        "<function=shell>\n<parameter=command>\n10\n</parameter>\n<parameter=timeout>\n10\n</parameter>\n"
        "</function>\n</tool_call>",
        '<function_calls><invoke name="shell"><parameter name="command">10</parameter>'
        '<parameter name="timeout">10</parameter></invoke></function_calls>',
        "<tool_call>shell\n<arg_key>command</arg_key><arg_value>10</arg_value>"
        "<arg_key>timeout</arg_key><arg_value>10</arg_value></tool_call>",
    ],
)
def test_a_reply_that_is_only_a_written_call_makes_it(text, size):
    reply, _ = read(*in_pieces(text, size))
    assert (made(reply), reply.text) == ([("shell", MEANT)], "")


@pytest.mark.parametrize(
    ("text", "doubtful"),
    [
        (f"The format is:\n```xml\n{TAGGED}\n```", False),
        (f"Write `<tool_call>{AS_JSON}</tool_call>` for that.", False),
        ("> " + TAGGED.replace("\n", "\n> "), False),
        ('{"name": "shell", "description": "Run.", "parameters": {}}', False),
        ('{"name": "my-package", "version": "1.0"}', False),
        ("Close it with </think>, as in <think>this</think>.", False),
        (f"The file says:\n{TAGGED}", True),
        (f"I will run it.\n{AS_JSON}", True),
        (f"{TAGGED}\nis how one looks.", True),
        (f"```json\n{AS_JSON}\n```", True),
        (TAGGED.replace("shell", "weather"), True),
        (TAGGED[:40], True),
    ],
)
def test_text_that_may_only_quote_a_call_stays_text(text, doubtful):
    reply, meant = read(*in_pieces(text, 3))
    assert (reply.calls, reply.text, meant) == ((), text, doubtful)


def test_a_call_that_was_read_in_a_file_or_cut_off_is_not_made():
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(TAGGED.splitlines()))
    assert not read(chunk(content=TAGGED), messages=[ToolResult("x", numbered)])[0].calls
    assert not read(chunk(content=TAGGED), finish="length")[0].calls


@given(st.text("ab</>[ \n", max_size=20), st.text("ab</think> ", max_size=20), st.integers(1, 9))
def test_reasoning_in_tags_is_thought_wherever_it_is_cut(thought, text, size):
    reply, _ = read(*in_pieces(f"\n<think>{thought}</think>\n\nSo{text}", size))
    assert (reply.thought, reply.text) == (thought, f"So{text}")


@given(st.text('<[{"thinkame \n', max_size=12), st.integers(1, 4))
def test_text_that_only_begins_like_markup_loses_nothing(text, size):
    assert read(*in_pieces(text, size))[0].text == text


FIRST = piece(ARGUMENTS, "a", "shell")
SUMMARY = {"tool_calls": [{"id": "other", "function": {"name": "shell", "arguments": ARGUMENTS}}]}


@pytest.mark.parametrize(
    "events",
    [
        [FIRST, FIRST],
        [FIRST, piece(ARGUMENTS)],
        [FIRST, piece("{}")],
        [FIRST, piece(ARGUMENTS, "a", "shell", index=1)],
        [FIRST, piece(json.dumps(dict(reversed(MEANT.items()))))],
        [FIRST, {"choices": [{"message": SUMMARY}]}],
        [chunk(content=TAGGED), FIRST],
        [piece(ARGUMENTS, name="shell"), piece(ARGUMENTS, name="shell", index=1)],
        [piece("{}", "a", "shell"), piece(ARGUMENTS)],
        [piece("{}", "a", "shell"), FIRST],
        [piece(ARGUMENTS[:9], "a", "shell"), FIRST],
        [piece(ARGUMENTS[:end], "a", "shell") for end in range(1, len(ARGUMENTS) + 1)],
        [chunk(function_call={"name": "shell"}), chunk(function_call={"arguments": ARGUMENTS})],
        ["null", " ping", ": keep-alive", "{}", {"choices": [None]}, FIRST, chunk(tool_calls=[None]), "[]"],
    ],
)
def test_a_call_is_made_once_however_it_arrives(events):
    reply, _ = read(*events)
    assert (made(reply), reply.text) == ([("shell", MEANT)], "")


def test_calls_that_the_model_meant_to_repeat_all_stay():
    assert len(read(FIRST, piece(ARGUMENTS, "b", "shell", 1))[0].calls) == 2
    between = piece('{"command": "make"}', "a", "shell", 1)
    assert len(read(FIRST, between, piece(ARGUMENTS, "a", "shell", 2))[0].calls) == 3


def test_two_different_sets_of_arguments_are_not_chosen_between():
    [only] = read(FIRST, piece('{"command": "other"}'))[0].calls
    assert only.arguments == ARGUMENTS + '{"command": "other"}'


def test_silence_and_a_doubtful_call_are_asked_about_until_the_work_is_done(world, model, dialect):
    world.use(dialect)
    written = '<tool_call>{"name": "shell", "arguments": {"command": "echo ran >> log"}}</tool_call>'
    model.script(
        call("glob", pattern="*"), think("Hm."), f"Next:\n{written}", say(*written), say(" "), "Done."
    )
    done = world.run("chat", "--yes", "Go")
    assert (done.returncode, done.stdout.strip(), world.read("log")) == (0, "Done.", "ran\n")
    assert "was empty" in model.requests[2].news and "No tool ran" in model.requests[3].news


@pytest.mark.parametrize(
    ("step", "words"), [(stop("completed"), "empty reply"), (sse(chunk("tool_calls")), "could not be run")]
)
def test_a_model_that_never_answers_fails_the_turn(world, model, step, words):
    model.otherwise = step
    done = world.run("chat", "Go")
    assert (done.returncode, len(model.requests)) == (1, 3) and words in done.stderr


async def test_a_refusal_comes_with_its_reason(asker, model):
    details = {"type": "refusal", "category": "cyber", "explanation": "It looks like malware."}
    model.script(sse({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}))
    assert (await asker.use("anthropic").ask()).stop == "refusal"
    assert "It looks like malware." in asker.notices[0]
