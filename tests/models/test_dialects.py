"""What holds in every dialect, and what each one sends of its own."""

import json

import pytest
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

from acp_server.messages import Attachment, Image, Reply, Text, ToolCall, ToolResult, Usage, UserMessage
from acp_server.models.dialects import load_dialect
from acp_server.models.history import History, Target
from acp_server.models.request import Request
from tests.models.asking import TOOLS, chunk, settings, sse, stored, user
from tests.support import model_requests
from tests.support.model import call, fail, say, stop, think, usage

PICTURE = Image("image/png", "aW1hZ2U=")
THOUGHT = ' Look "first",\u2028\r\nthen 答 😀 '


async def test_a_reply_streams_and_comes_back_whole(asker, model, dialect):
    calls = call("read_file", '{ "path" : "a" }') + call("read_file", path="b")
    model.script(think("Hm", "m.") + say("One", " two") + calls + usage(70, 9))
    done = await asker.use(dialect).ask()
    assert [delta.text for delta in asker.deltas] == ["Hm", "m.", "One", " two"]
    assert (done.reply.thought, done.reply.text, done.stop) == ("Hmm.", "One two", "completed")
    assert [each.arguments for each in done.reply.calls] == ['{ "path" : "a" }', '{"path": "b"}']
    assert (done.usage.input, done.usage.output) == (70, 9)
    assert (model.last.system, model.last.tools) == ("Be brief.", ["read_file"])


@pytest.mark.parametrize("reason", ["output_limit", "refusal"])
async def test_the_stop_reason_is_kept(asker, model, dialect, reason):
    model.script(say("Part") + stop(reason))
    assert (await asker.use(dialect).ask()).stop == reason


async def test_cut_off_arguments_are_kept_and_the_next_request_is_valid(asker, model, dialect):
    model.script(call("read_file", '{"path": "a') + stop("output_limit"), "Sorry.")
    reply = (await asker.use(dialect).ask()).reply
    assert reply.calls[0].arguments == '{"path": "a'
    await asker.ask(user("Hello"), reply, ToolResult(reply.calls[0].id, "Cut off.", failed=True))
    assert model.last.results == ["Cut off."]


async def test_reasoning_goes_back_exactly_and_only_to_its_issuer(asker, model, dialect):
    model.script(think(THOUGHT[:9], THOUGHT[9:]) + call("read_file", path="a"), "Same.", "Other.")
    reply = stored((await asker.use(dialect).ask()).reply)
    assert "Look" not in json.dumps(reply.native)
    history = (user("Hello"), reply, ToolResult(reply.calls[0].id, "text"))
    asker.memo = {}
    await asker.ask(*history)  # the server checks the signature
    assert [text for message in model.last.messages for text, _ in message.thoughts] == [THOUGHT]
    await asker.use(dialect, BATON_MODEL="another").ask(*history)
    assert b"Look" not in model.last.data


async def test_each_request_begins_with_the_one_before(asker, model, dialect):
    asker.use(dialect)
    history = [user("Hello")]
    for step in range(3):
        model.script(think("So.") + say("On it.") + call("read_file", path="a") + call("read_file", path="b"))
        reply = (await asker.ask(*history)).reply
        history += [reply, *(ToolResult(each.id, "text", images=(PICTURE,)) for each in reply.calls)]
        history += [user("And this")] * step
    for before, after in zip(model.requests, model.requests[1:], strict=False):
        assert after.data.startswith(before.data[:-2])
    assert len(model.last.images) == 4


async def test_attachments_and_images_reach_the_model(asker, model, dialect):
    model.script("Seen.")
    svg = Image("image/svg+xml", "c3Zn")
    await asker.use(dialect).ask(
        UserMessage((Text("See \udcff"), Attachment("file:///a", "body"), PICTURE, svg))
    )
    assert model.last.images == [PICTURE.data]
    assert all(words in model.last.prompts[0] for words in ("See ?", "file:///a", "body", "left out"))


texts = st.sampled_from(["", " \n", "word", "😀\x00"])
blocks = st.one_of(st.builds(Text, texts), st.just(PICTURE), st.just(Attachment("file:///a")))
arguments = st.sampled_from(["", "{}", '{"path": "a', "[1]", '{"a": 1} {"b": 2}', '{"a": NaN}', '{"a": 1}'])
ids = st.sampled_from(["call_", "functions.read_file:", "é" * 90])


@st.composite
def conversations(draw):
    messages = [user("Hello")]
    for number in range(draw(st.integers(0, 6))):
        if draw(st.booleans()):
            messages.append(UserMessage(tuple(draw(st.lists(blocks, max_size=3)))))
            continue
        names = draw(st.lists(st.sampled_from(["read_file", "", "a b.c"]), max_size=3))
        calls = [ToolCall(f"{draw(ids)}{number}.{n}", name, draw(arguments)) for n, name in enumerate(names)]
        messages.append(Reply(draw(texts), draw(texts), tuple(calls), "elsewhere", {"secret": 1}))
        messages += [
            ToolResult(c.id, draw(texts), images=(PICTURE,) * draw(st.integers(0, 1))) for c in calls
        ]
    return messages


@examples(suppress_health_check=list(HealthCheck))
@given(
    conversations(), conversations(), st.integers(0, 12), st.sets(st.sampled_from(["images", "free_order"]))
)
def test_any_conversation_is_valid_whatever_was_encoded_before(dialect, messages, other, shared, without):
    spoken, target = load_dialect(dialect), Target(dialect, "host", "model", without=frozenset(without))
    used = History(target, spoken.translate)
    for earlier in (other, messages[:shared] + other, messages[:shared]):
        spoken.body(Request("System", earlier, TOOLS), used)
    body = spoken.body(Request("System", messages, TOOLS), used)
    assert body == spoken.body(Request("System", messages, TOOLS), History(target, spoken.translate))
    request = model_requests.Request(dialect, "", spoken.headers("key"), body)
    request.check("")
    assert b"secret" not in body
    for each in (each for message in request.messages for each in message.calls):
        assert all(word.isascii() and word.replace("_", "").isalnum() for word in (each.id, each.name))
        assert len(each.id) <= 40


def test_a_message_is_translated_once(dialect):
    spoken, translated = load_dialect(dialect), []
    history = History(Target(dialect, "host", "model"), lambda unit, _: translated.append(unit) or [1])
    messages = []
    for number in range(20):
        made = ToolCall(str(number), "read_file", "{}")
        messages += [user("Go"), Reply(calls=(made,)), ToolResult(made.id, "text")]
        spoken.body(Request("", messages), history)
    assert len(translated) == len(messages)


def piece(arguments, name=None, **more):
    return {"function": {"name": name, "arguments": arguments}, **more}


A, B = '{"path": "a"}', '{"path": "b"}'
PARALLEL = {
    "one index": [piece(A, "read_file", index=0, id="x"), piece(B, "read_file", index=0, id="y")],
    "no index": [piece(A[:4], "read_file", id="x"), piece(A[4:]), piece("", "read_file", id="y"), piece(B)],
    "no ids": [piece(A, "read_file", index=0), piece(B, "read_file", index=0)],
    "no ids, name first": [piece("", "read_file"), piece(A), piece("", "read_file"), piece(B)],
    "one id": [piece(A, "read_file", index=0, id="x"), piece(B, "read_file", index=1, id="x")],
    "interleaved": [
        *(piece("{", "read_file", index=n, id=id) for n, id in enumerate("xy")),
        *(piece(text[1:], index=n) for n, text in enumerate((A, B))),
    ],
    "repeated names": [
        piece(part, "read_file", index=n, id=str(n))
        for n, t in enumerate((A, B))
        for part in (t[:3], t[3:], "")
    ],
}


@pytest.mark.parametrize("pieces", PARALLEL.values(), ids=PARALLEL)
async def test_parallel_calls_stay_separate(asker, model, pieces):
    model.script(sse(*(chunk(tool_calls=[each]) for each in pieces), chunk("tool_calls"), "[DONE]"))
    calls = (await asker.ask()).reply.calls
    assert [(each.name, each.arguments) for each in calls] == [("read_file", A), ("read_file", B)]
    assert len({each.id for each in calls} - {""}) == 2


async def test_an_id_that_the_session_has_seen_is_replaced(asker, model):
    model.otherwise = sse(chunk("tool_calls", tool_calls=[piece("", "read_file", id="call_0")]))
    first = (await asker.ask()).reply
    second = (await asker.ask(user("Hello"), first, ToolResult("call_0", "text"))).reply
    assert first.calls[0] == ToolCall("call_0", "read_file", "{}")
    assert second.calls[0].id not in ("", "call_0")


async def test_openrouter_details_and_gemini_signatures_go_back(asker, model):
    text, secret = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "x+/="}
    extra = {"google": {"thought_signature": "c2ln"}}
    model.script(
        sse(
            *(chunk(reasoning=word, reasoning_details=[text | {"text": word}]) for word in ("Let", " me")),
            chunk(reasoning_details=[text | {"signature": "sig"}, secret]),
            chunk("stop", tool_calls=[piece(A, "read_file", id="x", extra_content=extra)]),
        ),
        "Done.",
    )
    await asker.ask(user("Hello"), stored((await asker.ask()).reply), ToolResult("x", "text"))
    sent = model.last.body["messages"][2]
    assert sent["reasoning_details"] == [text | {"text": "Let me", "signature": "sig"}, secret]
    assert sent["tool_calls"][0]["extra_content"] == extra


@pytest.mark.parametrize(
    ("host", "needed"),
    [("generativelanguage.googleapis.com", "thought_signature"), ("api.deepseek.com", "reasoning_content")],
)
def test_calls_by_another_model_get_the_fields_that_a_provider_insists_on(host, needed):
    reply = Reply(thought="private", calls=(ToolCall("x", "read_file", A),))
    sent = json.dumps(load_dialect("openai").translate(reply, Target("openai", host, "model")))
    assert needed in sent and "private" not in sent


async def test_anthropic_blocks_keep_their_order_and_cached_tokens_count(asker, model):
    model.check = False
    blocks = [
        {"type": "thinking", "thinking": "First.", "signature": "one"},
        {"type": "text", "text": "Reading."},
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "thinking", "thinking": "", "signature": "two"},
        {"type": "tool_use", "id": "x", "name": "read_file", "input": {"path": "a"}},
    ]
    counts = {"input_tokens": 3, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 7}
    events = [{"type": "message_start", "message": {"usage": counts}}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events.append({"type": "content_block_stop", "index": index})
    events.append(
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 5}}
    )
    model.script(sse(*events), sse(*events))
    done = await asker.use("anthropic").ask()
    assert done.usage == Usage(100, 5, 90, cache_written=7)
    await asker.ask(user("Hello"), stored(done.reply), ToolResult("x", "text"))
    assert json.loads(model.last.data)["messages"][1]["content"] == blocks


@pytest.mark.parametrize(
    ("dialect", "name", "effort", "expected"),
    [
        (
            "anthropic",
            "claude-opus-5-6",
            "default",
            {"thinking": {"type": "adaptive", "display": "summarized"}},
        ),
        ("anthropic", "claude-opus-5-6", "off", {"thinking": None, "output_config": {"effort": "low"}}),
        ("anthropic", "claude-haiku-4-5", "low", {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
        ("anthropic", "any", "default", {"thinking": None, "cache_control": {"type": "ephemeral"}}),
        ("responses", "gpt-6-sol", "high", {"reasoning": {"summary": "auto", "effort": "high"}}),
        ("responses", "gpt-6-sol", "default", {"store": False, "include": ["reasoning.encrypted_content"]}),
        ("responses", "gpt-4.1", "default", {"reasoning": None, "prompt_cache_key": "a-session"}),
        ("openai", "any", "off", {"reasoning_effort": "none"}),
        ("openai", "any", "default", {"reasoning_effort": None, "stream_options": {"include_usage": True}}),
    ],
)
async def test_effort_and_caching(asker, model, dialect, name, effort, expected):
    asker.settings = settings(f'model.effort = "{effort}"')
    model.script("Done.")
    await asker.use(dialect, BATON_MODEL=name).ask()
    assert {key: model.last.body.get(key) for key in expected} == expected


async def test_a_one_off_request_neither_thinks_nor_fills_the_cache(asker, model):
    asker.settings = settings('model.effort = "high"')
    model.script("Done.")
    await asker.use("anthropic", BATON_MODEL="claude-haiku-4-5").ask(session="")
    assert b"cache_control" not in model.last.data and b"thinking" not in model.last.data


async def test_signatures_that_compaction_broke_are_dropped_and_later_ones_kept(asker, model):
    refusal = fail(400, "messages.1.content.0: Invalid `signature` in `thinking` block.")
    model.script(think("Old.") + say("One"), refusal, think("New.") + say("Two"), "Three")
    history = [user("Summary"), (await asker.use("anthropic").ask()).reply, user("Go on")]
    history += [(await asker.ask(*history)).reply, user("More")]
    await asker.ask(*history)
    assert [text for message in model.last.messages for text, _ in message.thoughts] == ["New."]


async def test_a_model_without_eyes_does_not_end_the_session(asker, model):
    model.otherwise = lambda request: fail(400, "unknown variant `image_url`") if request.images else "Blind."
    assert (await asker.ask(UserMessage((Text("See"), PICTURE)))).reply.text == "Blind."
    assert "refused images" in asker.notices[0]
    await asker.ask(UserMessage((Text("See"), PICTURE)), Reply("Blind."), user("Fine"))
    assert (len(model.requests), asker.notices) == (3, [])


async def test_one_bad_image_does_not_cost_the_later_ones(asker, model):
    model.script(fail(400, "image exceeds 5 MB maximum"), "Unseen.", "Seen.")
    history = [UserMessage((Image("image/png", "aHVnZQ=="),))]
    await asker.ask(*history, (await asker.ask(*history)).reply, UserMessage((PICTURE,)))
    assert model.last.images == [PICTURE.data]


async def test_a_template_that_insists_on_turns_gets_them(asker, model):
    model.script(fail(500, "Conversation roles must alternate user/assistant"), "Done.")
    await asker.ask(user("One"), user("Two"))
    assert model.last.prompts == ["One\n\nTwo"]
