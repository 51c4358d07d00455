"""Each vendor's own rules, enforced by the scripted model as the vendor documents them."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_server.errors import BatonError
from acp_server.events import Notice
from acp_server.messages import Reply, ToolCall, ToolResult
from acp_server.models import providers
from acp_server.models.catalog import quirks_of
from acp_server.models.client import Models
from acp_server.models.endpoints import Endpoint, find_endpoint
from acp_server.models.failures import refusal
from acp_server.models.retries import Retries
from acp_server.models.schemas import plain_schema
from acp_server.settings import NetworkSettings
from tests.models.asking import chunk, settings, sse, user
from tests.support.model import NAME, call, fail, raw, say

# The fields of `google.genai.types.Schema` that the Gemini API takes.
GEMINI_FIELDS = {
    *("anyOf", "default", "description", "enum", "example", "format", "items", "maxItems", "maxLength"),
    *("maxProperties", "maximum", "minItems", "minLength", "minProperties", "minimum", "nullable"),
    *("pattern", "properties", "propertyOrdering", "required", "title", "type"),
}


def gemini_faults(schema):
    yield from schema.keys() - GEMINI_FIELDS
    if not isinstance(schema.get("type"), str) and schema.keys() != {"anyOf"}:
        yield "type"
    if schema.get("type") == "array" and "items" not in schema:
        yield "items"
    yield from (value for value in schema.get("enum", ()) if not isinstance(value, str))
    yield from set(schema.get("required", ())) - schema.get("properties", {}).keys()
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
    for each in inner + ([schema["items"]] if "items" in schema else []):
        yield from gemini_faults(each)


def like_gemini(request):
    faults = [
        fault for tool in request.body["tools"] for fault in gemini_faults(tool["function"]["parameters"])
    ]
    return faults and fail(
        400, f"Unknown name \"{faults[0]}\" at 'tools[0].function_declarations[0].parameters'"
    )


def error(status, **fields):
    return raw(json.dumps({"error": fields}), status=status)


@pytest.mark.parametrize(("provider", "requests"), [("gemini", 1), ("openai", 2)])
def test_gemini_gets_schemas_that_it_takes_even_behind_a_gateway(world, model, provider, requests):
    model.otherwise = lambda request: like_gemini(request) or "Done."
    done = world.run("chat", "Hi", env={"BATON_PROVIDER": provider})
    assert (done.stdout, len(model.requests)) == ("Done.\n", requests)


def test_a_plain_schema_keeps_the_meaning_that_it_can():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {
        "count": {
            "anyOf": [{"type": "integer", "exclusiveMinimum": 0}, {"type": "null"}],
            "description": "N",
        },
        "const": {"const": "a"},
        "level": {"enum": [1, 2]},
        "tree": {"$ref": "#/$defs/node"},
    }
    plain = plain_schema({"properties": properties, "required": ["count", "gone"], "$defs": {"node": node}})
    assert plain["required"] == ["count"]
    assert plain["properties"] == {
        "count": {"type": "integer", "minimum": 1, "description": "N"},
        "const": {"type": "string", "enum": ["a"]},
        "level": {"type": "integer", "description": "One of [1, 2]."},
        "tree": {"type": "object", "properties": {"next": {"type": "object"}}},
    }


KEYWORDS = st.sampled_from(["type", "properties", "items", "anyOf", "oneOf", "allOf", "$ref", "enum", "a"])
KEYWORDS |= st.sampled_from(["const", "required", "exclusiveMinimum", "prefixItems"])
LEAVES = st.sampled_from(["object", "array", "null", "integer", "#", "#/properties/a", "a", 1, True, None])
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYWORDS, inner), max_leaves=15
)


@given(st.dictionaries(KEYWORDS, JSON))
def test_any_schema_becomes_one_that_gemini_takes(schema):
    plain = plain_schema({"properties": {"a": schema}} | schema)
    assert plain["type"] == "object" and not list(gemini_faults(plain))


def test_doctor_notices_a_server_that_refuses_tools_or_their_results(world, model):
    world.configure('model.effort = "xhigh"')
    model.probe = lambda request: (
        fail(400, "bad role") if request.all_results else call("read_file", path="a")
    )
    done = world.run("doctor")
    assert done.returncode == 1 and "bad role" in done.stdout
    assert "edit_file" in model.asides[0].tools and model.asides[0].body["reasoning_effort"] == "xhigh"
    model.probe = say("I cannot.")
    assert "did not call a tool" in world.run("doctor").stdout


def test_setup_does_not_choose_a_model_that_the_provider_has_retired(world, model):
    world.forget_model()
    env = {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": model.key}
    assert f"will use anthropic/{NAME}" in world.run("setup", "--provider", "anthropic", env=env).stdout


async def test_pickers_and_windows_follow_the_providers_list(world, model, asker):
    model.listing = {"data": [{"id": NAME, "max_input_tokens": 54321}, {"id": "brand-new"}]}
    world.use("anthropic")
    assert "answers" in (await world.arun("doctor")).stdout
    asker.use("anthropic")
    assert [each.name for each in providers.model_choices(world.home, settings(), None)] == [
        NAME,
        "brand-new",
    ]
    model.script("Done.")
    asker.models = Models(world.home)
    assert (await asker.ask()).window == 54321


def test_an_anthropic_key_for_several_workspaces(world, model):
    def in_a_workspace(request):
        if request.headers.get("anthropic-workspace-id") == "wrkspc_1":
            return "Done."
        return fail(
            400, "anthropic-workspace-id is required when authenticating with an identity-linked API key"
        )

    model.probe = model.otherwise = in_a_workspace
    world.forget_model()
    world.env |= {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": model.key}
    assert "--workspace-id" in world.run("setup", "--provider", "anthropic").stderr
    for env in (
        {"ANTHROPIC_WORKSPACE_ID": "wrkspc_1"},
        {"ANTHROPIC_CUSTOM_HEADERS": "Anthropic-Workspace-Id: wrkspc_1"},
    ):
        assert world.run("chat", "Hi", env=env).stdout == "Done.\n"
    assert world.run("setup", "--provider", "anthropic", "--workspace-id", "wrkspc_1").returncode == 0
    assert world.run("chat", "Hi").stdout == "Done.\n"


def test_anthropics_token_variable_is_a_bearer_token_for_its_own_address(world, model):
    world.forget_model()
    model.script("Done.")
    env = {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_AUTH_TOKEN": model.key, "ANTHROPIC_MODEL": NAME}
    assert world.run("chat", "Hi", env=env).stdout == "Done.\n"
    assert "x-api-key" not in model.last.headers and model.last.model == NAME


@pytest.mark.parametrize(("wanted", "sent"), [("off", ["none", "low"]), ("max", ["max", "xhigh", "high"])])
async def test_an_effort_that_the_model_lacks_becomes_the_nearest(asker, model, wanted, sent):
    def strict(request):
        if (effort := request.body["reasoning"]["effort"]) in ("low", "medium", "high"):
            return "Done."
        return error(
            400, message=f"Unsupported value: '{effort}' is not supported.", param="reasoning.effort"
        )

    model.otherwise, asker.settings = strict, settings(f'model.effort = "{wanted}"')
    await asker.use("responses").ask()
    assert f"`{sent[-1]}`" in asker.notices[0]
    await asker.ask()
    assert [request.body["reasoning"]["effort"] for request in model.requests] == [*sent, sent[-1]]


async def test_the_output_limit_takes_the_name_and_size_that_the_provider_gives(asker, model):
    asker.settings = settings("providers.openai.max_output = 50000")
    model.script(
        fail(
            400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        ),
        fail(400, "max_tokens is too large: 50000. This model supports at most 16384 completion tokens."),
        "Done.",
    )
    await asker.ask()
    assert model.last.body["max_completion_tokens"] == 16384 and "max_tokens" not in model.last.body
    assert quirks_of("work", "name.openai.azure.com", "any").output_limit_field == "max_completion_tokens"


async def test_openrouter_gets_a_session_and_a_limit_that_the_balance_covers(asker, model):
    def billed(request):
        if request.body["max_tokens"] <= balance:
            return "Done."
        return error(
            402, code=402, message=f"You requested up to 32000 tokens, but can only afford {balance}."
        )

    model.otherwise, balance = billed, 5000
    await asker.use("openrouter").ask()
    assert "4,500 tokens" in asker.notices[0] and model.last.body["session_id"] == "a-session"
    balance = 10**6
    await asker.ask()
    assert model.last.body["max_tokens"] == 32000
    balance = 90
    with pytest.raises(BatonError, match="credit"):
        await asker.ask()


async def test_mistral_gets_its_own_form_of_ids_and_order(asker, model):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    model.script(sse(chunk(content=[thinking]), chunk("stop", content="Done.")))
    earlier = Reply(calls=(ToolCall("toolu_01_from_another_model", "read_file", "{}"),))
    await asker.use("mistral").ask(user("Go"), earlier, ToolResult(earlier.calls[0].id, "text"), user("Stop"))
    assert (asker.thought, asker.said) == ("Hm.", "Done.") and "stream_options" not in model.last.body
    assert [each.role for each in model.last.messages[-3:]] == ["tool", "assistant", "user"]
    assert re.fullmatch("[A-Za-z0-9]{9}", model.last.messages[-3].answers)


@pytest.mark.parametrize(
    ("name", "host"), [("mistral", "api.mistral.ai"), ("groq", "api.groq.com"), ("xai", "api.x.ai")]
)
def test_a_vendors_key_variable_is_enough(tmp_path, monkeypatch, name, host):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", "made-up")
    endpoint = find_endpoint(tmp_path, settings(), providers.default_model(tmp_path, settings()))
    assert (endpoint.provider, endpoint.host, endpoint.key) == (name, host, "made-up")


def limited(message, status=429):
    return refusal(Endpoint("work", "openai", "https://work.invalid"), status, message.encode(), {})


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Rate limit reached. Please try again in 11.054s. Visit the page.", 11.054),
        ("Please try again in 1m30s", 90),
        ("Please try again in 250ms.", 0.25),
        ("Please retry after 20 seconds.", 20),
        ("Please wait 2 minutes before retrying.", 120),
    ],
)
def test_a_wait_that_is_only_in_the_message_is_kept(message, seconds):
    wait, notice = Retries(NetworkSettings()).after(limited(message))
    assert wait == seconds and isinstance(notice, Notice)


@pytest.mark.parametrize(
    ("message", "status"), [("Slow down", 429), ("Overloaded", 503), ("Retry in 0s", 429)]
)
def test_a_busy_provider_is_waited_for_five_minutes(message, status):
    retries, waits = Retries(NetworkSettings()), []
    with pytest.raises(BatonError):
        while len(waits) < 30:
            waits.append(retries.after(limited(message, status))[0])
    assert sum(waits) == pytest.approx(300) and max(waits) <= 30


async def test_an_overload_outlasts_the_retries_for_faults(asker, model):
    model.script(*[fail(529, "Overloaded")] * 6, "Done.")
    assert (await asker.ask()).reply.text == "Done." and "giving up in 5 minutes" in asker.notices[-1]


@pytest.mark.parametrize(
    ("status", "message", "outcome"),
    [
        (503, "This model is currently experiencing high demand.", "waited for"),
        (503, "Service is too busy.", "waited for"),
        (500, "The model is currently at capacity.", "waited for"),
        (498, "Flex tier capacity exceeded", "waited for"),
        (429, "Rate limit reached on tokens per day (TPD). Please try again in 42s.", "waited for"),
        (429, "Quota exceeded for metric: requests, limit: 0. Please retry in 34s.", "final"),
        (429, "GenerateRequestsPerDayPerProjectPerModel-FreeTier. Please retry in 34s.", "final"),
        (429, "Rate limit exceeded: free-models-per-day.", "final"),
        (429, "Your team has either used all available credits or reached its spending limit.", "final"),
        (429, "Request too large for gpt-x on tokens per min (TPM): Limit 30000, Requested 41000.", 30000),
    ],
)
def test_only_a_limit_that_passes_is_waited_for(status, message, outcome):
    error = limited(message, status)
    assert outcome == ("waited for" if getattr(error, "busy", False) else getattr(error, "window", "final"))
