"""Bedrock's Converse API, and finding the route that serves a model."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_server.errors import BatonError
from acp_server.messages import Image, Reply, ToolCall, ToolResult, Usage
from acp_server.models.dialects.event_stream import Frames
from tests.models.asking import chunk, user
from tests.models.bedrock import bedrock, frame, refusal, reply
from tests.models.test_credentials import SECRET, signature_version_4

CLAUDE = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
DONE = reply([{"text": "Do"}, {"text": "ne."}])


def on(asker, server, name):
    return asker.use("openai", BATON_PROVIDER="bedrock", BATON_BASE_URL=server.origin, BATON_MODEL=name)


def test_an_inference_profile_reads_a_file_with_signed_requests(world):
    thought = [{"reasoningContent": {"text": "Look."}}, {"reasoningContent": {"signature": "signed"}}]
    hidden = [{"reasoningContent": {"redactedContent": b"\xffhidden"}}]
    call = [{"toolUseId": "use_1", "name": "read_file"}, {"toolUse": {"input": '{"path": "a.txt"}'}}]
    world.write("a.txt", "the answer")
    world.forget_model()
    env = {
        "AWS_ACCESS_KEY_ID": "MADEUP",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with bedrock(reply(thought, hidden, call, stop="tool_use"), DONE) as server:
        world.configure(
            f'model = {{provider = "bedrock", name = "{CLAUDE}", effort = "low"}}\n'
            f'providers.bedrock = {{base_url = "{server.origin}", region = "us-west-2"}}'
        )
        done = world.run("chat", "Read", env=env)
    assert done.stdout == "Done.\n", done.stderr
    last = server.requests[-1]
    *_, said, result = last.body["messages"]
    assert said["content"] == [
        {"reasoningContent": {"reasoningText": {"text": "Look.", "signature": "signed"}}},
        {"reasoningContent": {"redactedContent": "/2hpZGRlbg=="}},
        {"toolUse": {"toolUseId": "use_1", "name": "read_file", "input": {"path": "a.txt"}}},
    ]
    assert "the answer" in str(result["content"][0]) and "cachePoint" in result["content"][-1]
    assert last.data.count(b"cachePoint") == 2
    assert last.body["additionalModelRequestFields"]["thinking"]["budget_tokens"] == 2048
    form = r".* Credential=MADEUP/(\d+/us-west-2/bedrock/aws4_request), SignedHeaders=(.+), Signature=(.+)"
    scope, names, signature = re.fullmatch(form, last.headers["authorization"]).groups()
    assert signature == signature_version_4(last, scope, names)


async def test_another_makers_model_gets_nothing_that_only_claude_takes(asker):
    earlier = Reply(calls=(ToolCall("a b", "read_file", "{"),))
    result = ToolResult("a b", "", failed=True, images=(Image("image/png", "AAAA"),))
    with bedrock(DONE) as server:
        completion = await on(asker, server, "us.meta.llama4-v1:0").ask(user("Go"), earlier, result)
    assert (completion.reply.text, completion.usage) == ("Done.", Usage(110, 5, 100))
    assert not re.search(b"cachePoint|status|thinking|maxTokens", server.requests[0].data)


async def test_refusals_are_waited_out_or_worked_around(asker):
    arn = "arn:aws:bedrock:us-west-2:123456789012:application-inference-profile/abc"
    answers = (
        (200, frame("throttlingException", message="Too many tokens, please wait before trying again.")),
        refusal(403, "You invoked an unsupported model or your request did not allow prompt caching."),
        refusal(400, "A conversation must alternate between user and assistant roles."),
        refusal(400, "The maximum tokens you requested exceeds the model limit of 8192."),
    )
    with bedrock(*answers, DONE) as server:
        assert (await on(asker, server, arn).ask(user("One"), user("Two"))).reply.text == "Done."
    assert "Retrying" in asker.notices[0]
    assert server.requests[-1].body["messages"] == [
        {"role": "user", "content": [{"text": "One"}, {"text": "Two"}]}
    ]
    assert server.requests[-1].body["inferenceConfig"] == {"maxTokens": 8192}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (
            refusal(400, "Invocation of model ID x with on-demand throughput isn\u2019t supported."),
            "inference profile",
        ),
        (refusal(403, "Authentication failed: Please make sure your API Key is valid."), "rejected the key"),
        ((200, b"<html>Please sign in to the network</html>"), "not an event stream"),
    ],
)
async def test_a_failure_says_what_to_do(asker, answer, words):
    with bedrock(answer) as server, pytest.raises(BatonError) as caught:
        await on(asker, server, CLAUDE).ask()
    assert words in f"{caught.value} {caught.value.next}"


async def test_a_model_on_the_other_route_is_found_once(asker):
    wrong = refusal(400, "model `xai.small` isn't supported on this route")
    done = 200, f"data: {json.dumps(chunk('stop', content='Done.'))}\n\n".encode()
    with bedrock(wrong, done, done) as server:
        await on(asker, server, "xai.small").ask()
        await asker.ask()
    assert [one.path for one in server.requests] == ["/openai/v1/responses", *["/v1/chat/completions"] * 2]


def test_setup_takes_the_newest_from_bedrocks_list(world):
    world.forget_model()
    with bedrock(refusal(400, "enough")) as server:
        done = world.run(
            "setup", "--provider", "bedrock", "--base-url", server.origin, "--key-stdin", stdin="k"
        )
    assert "bedrock/anthropic.claude-sonnet-9" in done.stdout
    assert server.requests[0].path == "/anthropic/v1/messages"


@given(st.integers(1, 80))
def test_frames_may_arrive_in_any_pieces(size):
    data, frames = DONE[1], Frames()
    events = [one for start in range(0, len(data), size) for one in frames.feed(data[start : start + size])]
    assert events == list(Frames().feed(data)) and len(events) == 6
