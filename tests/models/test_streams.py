"""The stream parsers, on input that is cut anywhere and on input that is wrong."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_server.errors import BatonError
from acp_server.models.dialects import load_dialect
from acp_server.models.failures import ErrorEvent
from acp_server.models.history import Target, encode
from acp_server.models.request import Request as Asked
from acp_server.models.stream import Events
from tests.models.asking import DIALECTS, chunk, stored
from tests.support import model_streams
from tests.support.model import call, say, think
from tests.support.model_requests import Request

every_dialect = pytest.mark.parametrize("spoken", DIALECTS)
words = st.text(min_size=1, max_size=8)
nonsense = st.recursive(
    st.one_of(
        st.none(), st.booleans(), st.integers(-1, 2), st.sampled_from(["", "x", "reasoning", "tool_use"])
    ),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text"]), inner),
    max_leaves=3,
)


def streamed(dialect, step):
    request = Request(dialect, "", {}, b'{"model": "m", "stream": true, "messages": [], "input": []}')
    parts = model_streams.encode(request, step.parts, "issuer", iter(range(99)))
    return b"".join(value for kind, value in parts if kind == "bytes")


def read(dialect, chunks):
    shown, events = [], Events()
    reader = load_dialect(dialect).Reader(shown.append, Asked("", []))
    for data in [data for each in chunks for data in events.feed(each)] + list(events.finish()):
        reader.read(data)
    reply = reader.reply(Target(dialect, "host", "model").issuer, set())
    assert sorted("".join(delta.text for delta in shown)) == sorted(reply.thought + reply.text)
    return reply


@every_dialect
@given(
    st.lists(words, min_size=1, max_size=3),
    words,
    st.sampled_from([b"\n", b"\r\n", b"\r"]),
    st.integers(1, 90),
)
def test_where_the_bytes_are_cut_changes_nothing(spoken, texts, path, line_end, size):
    data = streamed(spoken, think(*texts) + say(*texts) + call("read_file", path=path))
    data = (b"\xef\xbb\xbf" + data.replace(b"\n\n", b"\n\n: ping\n")).replace(b"\n", line_end)
    reply = read(spoken, [data[at : at + size] for at in range(0, len(data), size)])
    assert reply.text == reply.thought == "".join(texts)
    assert [json.loads(each.arguments) for each in reply.calls] == [{"path": path}]


def places(value):
    for key in list(value if isinstance(value, dict) else range(len(value))):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@every_dialect
@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 10**4), nonsense), min_size=1, max_size=3), st.randoms())
def test_wrong_events_give_an_error_or_a_reply_that_can_be_sent_back(spoken, changes, random):
    lines = streamed(spoken, think("a", "b") + say("c") + call("read_file", path="d")).splitlines()
    events = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
    if spoken == "openai":
        events.insert(0, chunk(reasoning_details=[{"type": "reasoning.text", "text": "a", "index": 0}] * 2))
    spots = list(places(events))
    for spot, value in changes:
        holder, key = spots[spot % len(spots)]
        holder[key] = value
    if random.random() < 0.3:
        random.shuffle(events)
    with suppress(ErrorEvent, BatonError):
        reply = stored(read(spoken, [f"data: {json.dumps(event)}\n\n".encode() for event in events]))
        assert all(each.id for each in reply.calls)
        json.loads(encode(load_dialect(spoken).translate(reply, Target(spoken, "host", "model"))))


@pytest.mark.parametrize("broken", [rb"\ud83d", b"\xf0\x9f"])
def test_half_a_character_does_not_cost_the_reply(broken):
    reply = read("openai", [b'data: {"choices": [{"delta": {"content": "a%bz"}}]}\n\n' % broken])
    assert (reply.text[0], reply.text[-1]) == ("a", "z")
