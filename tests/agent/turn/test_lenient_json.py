"""Near-JSON is taken only when it is whole and can mean one thing."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_server.agent.turn.lenient_json import loads


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{'a': 'it\\'s \"x\"', 'b': True, 'c': None}", {"a": 'it\'s "x"', "b": True, "c": None}),
        ('{a: [1, -2.5,], /* no */ b: "// ,}",}', {"a": [1, -2.5], "b": "// ,}"}),
        ('{"a": "two\n\tlines"}', {"a": "two\n\tlines"}),
        (r'{"a": "\d+\."}', {"a": r"\d+\."}),
    ],
)
def test_it_is_read(text, value):
    assert loads(text) == value


@pytest.mark.parametrize(
    "text", [r'{"a": "C:\docs\new"}', '{"a": 1} {"a": 2}', '{"a": "say "hi""}', '{"a": word}']
)
def test_a_guess_is_refused(text):
    with pytest.raises(msgspec.DecodeError):
        loads(text)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(
    st.dictionaries(st.text("ab", max_size=2), st.text("a\"'\\}/*,:\n", max_size=8), min_size=1, max_size=3)
)
def test_nothing_that_was_cut_off_is_completed(value):
    text = json.dumps(value)[:-1] + ",}"
    assert loads(text) == value
    for end in range(len(text)):
        with pytest.raises(msgspec.DecodeError):
            loads(text[:end])
