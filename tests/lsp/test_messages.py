"""Baton's own LSP messages, through the converter that lsprotocol's go through."""

import pytest

from acp_server.errors import BatonError
from acp_server.lsp.converter import converter, parsed
from acp_server.lsp.messages import (
    AnswerArguments,
    EditorContext,
    FileProblem,
    InitializationOptions,
    Selection,
)


def test_a_message_survives_the_wire_under_camel_case_names():
    problem = FileProblem(3, "Odd", 2, uri="file:///a")
    context = EditorContext(
        "file:///a", selections=(Selection("file:///a", 1, 2, "x"),), diagnostics=(problem,)
    )
    wire = converter().unstructure(context)
    assert wire["activeFile"] == "file:///a" and wire["selections"][0]["startLine"] == 1
    assert parsed(wire | {"addedLater": 1}, EditorContext) == context


@pytest.mark.parametrize(
    ("shape", "value", "named"),
    [
        (InitializationOptions, {"codeLens": "no"}, "codeLens"),
        (InitializationOptions, [], "object"),
        (AnswerArguments, {"option": "accept"}, "approvalId"),
        (AnswerArguments, {"approvalId": 5, "option": "accept"}, "approvalId"),
        (AnswerArguments, {"approvalId": "a", "option": "accept", "items": "12"}, "items"),
        (EditorContext, {"openFiles": "file:///a"}, "openFiles"),
        (EditorContext, {"selections": [7]}, "selections"),
        (EditorContext, {"diagnostics": [{"uri": "u", "line": -1, "message": ""}]}, "line"),
    ],
)
def test_a_value_of_the_wrong_type_is_named_and_never_coerced(shape, value, named):
    with pytest.raises(BatonError, match=f"Invalid parameters.*{named}"):
        parsed(value, shape)
