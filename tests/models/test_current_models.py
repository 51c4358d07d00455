"""Names and windows follow the provider's list and the table, and a retired model leaves a way on."""

import json
import sys

import pytest

from acp_server.messages import ModelRef
from acp_server.models import providers
from acp_server.models.catalog import BUILT_IN
from acp_server.models.endpoints import Endpoint
from acp_server.models.failures import refusal
from acp_server.models.listings import FILE, newest_like
from acp_server.models.request import NoSuchModel
from tests.models.asking import settings
from tests.support.model import fail, say, usage
from tests.support.world import until
from tests.tools.mcp.test_mcp_features import LIBRARY

USUAL, NEWER = BUILT_IN["anthropic"].models[0], "claude-sonnet-9"


@pytest.fixture
def keyed(world, model):
    """Only Anthropic's own variables are set, and it refuses a model that it does not list."""
    world.forget_model()
    world.env |= {"ANTHROPIC_BASE_URL": model.origin, "ANTHROPIC_API_KEY": model.key}
    model.names = ["claude-opus-9", NEWER]
    model.otherwise = model.probe = lambda request: (
        "Done." if request.model in model.names else fail(404, f"model: {request.model}")
    )
    return world


def test_a_key_alone_is_enough_after_the_default_is_retired(keyed, model):
    assert [keyed.run("chat", "Hi").stdout for _ in range(2)] == ["Done.\n"] * 2
    assert [request.model for request in model.requests] == [USUAL, NEWER, NEWER]


def test_the_users_own_retired_model_is_not_replaced_and_others_are_named(keyed):
    keyed.configure('model = {provider = "anthropic", name = "claude-opus-3"}')
    assert "choose one of claude-opus-9, " in keyed.run("chat", "Hi").stderr
    assert "choose one of claude-opus-9, " in keyed.run("doctor").stdout
    assert "choose one of claude-opus-9, " in keyed.run("setup", "--provider", "anthropic").stderr


async def test_the_list_is_fetched_after_a_turn_and_serves_new_sessions(keyed, model, launch):
    model.names.append(USUAL)
    editor = await launch()
    await (first := await editor.new()).prompt("Hi")
    await until((keyed.home / FILE).exists)
    await first.prompt("More")
    await (await editor.new()).prompt("Hi")
    assert [request.model for request in model.requests] == [USUAL, USUAL, NEWER]


@pytest.mark.parametrize(
    ("name", "listed", "newest"),
    [
        ("gpt-6.2-sol", "gpt-7-luna gpt-7-sol-2028-01-01 gpt-7-sol gpt-7-sol-audio gpt-6.2-sol", "gpt-7-sol"),
        ("claude-haiku-5-5", "claude-haiku-4-5 claude-haiku-6-20280101", "claude-haiku-6-20280101"),
        ("grok-4.6", "grok-imagine-2 grok-4.7 grok-4.6 grok-4.20 grok-4-0709", "grok-4.7"),
        ("openai/gpt-oss-120b", "openai/gpt-oss-20b openai/gpt-oss-120b", "openai/gpt-oss-120b"),
        ("a/claude-sonnet-5.5", "a/claude-sonnet-6:thinking a/claude-sonnet-6", "a/claude-sonnet-6"),
        ("deepseek-v4-pro", "deepseek-flash deepseek-v5-pro", "deepseek-v5-pro"),
        ("gemini-flash-latest", "gemini-9-flash", ""),
    ],
)
def test_the_newest_of_a_family(name, listed, newest):
    assert newest_like(name, dict.fromkeys(listed.split(), 0)) == newest


@pytest.mark.parametrize(
    ("status", "message", "gone"),
    [
        (404, "The model `gpt-4` does not exist or you do not have access to it.", True),
        (404, "models/gemini-1.5-pro is not found for API version v1beta", True),
        (400, "The model `llama3` has been decommissioned and is no longer supported.", True),
        (400, "a/b is not a valid model ID", True),
        (400, "Invalid model: mistral-old", True),
        (400, "Model Not Exist", True),
        (404, 'model "qwen" not found, try pulling it first', True),
        (404, "No endpoints found that support image input", False),
        (400, "This model's `thinking.type` enabled is deprecated.", False),
        (404, "Not Found", False),
    ],
)
def test_vendors_words_for_a_missing_model(status, message, gone):
    body = json.dumps({"error": {"message": message}}).encode()
    assert (
        isinstance(refusal(Endpoint("p", "openai", "https://p.invalid"), status, body, {}), NoSuchModel)
        == gone
    )


@pytest.mark.parametrize(
    ("model_ref", "window"),
    [
        (ModelRef("xai", "grok-4.6", "https://api.x.ai/v1"), 500_000),
        (ModelRef("bedrock", "us.amazon.nova-pro-v1:0"), 300_000),
        (ModelRef("work", "claude-sonnet-4-5", "http://gateway.invalid"), 200_000),
        (ModelRef("work", "unheard-of", "https://work.invalid"), 128_000),
        (ModelRef("ollama", "gpt-5"), 32_768),
    ],
)
def test_a_window_that_no_list_gives_comes_from_the_table(tmp_path, model_ref, window):
    assert providers.context_window(tmp_path, settings(), model_ref) == window


async def test_a_title_counts_towards_the_sessions_cost(world, model, launch):
    world.configure("providers.openai.price = {input = 1, output = 0}")
    model.script(say("Done.") + usage(1000, 1))
    model.aside(say("A title") + usage(2_000_000, 1))
    session = await (await launch()).new()
    await session.prompt("Hi")
    await session.latest("session_info_update")
    assert "$2.00" in (await session.prompt("/status")).text


def test_doctor_offers_the_tools_of_mcp_servers_and_names_what_fails(world, model):
    world.configure(
        f'mcp.lib = {{command = "{sys.executable}", args = ["{LIBRARY}"]}}\nmcp.gone.command = "no-such"'
    )
    world.write(".mcp.json", "{}")

    def strict(request):
        tool = request.body["tools"][place := request.tools.index("mcp__lib__expire")]["function"]
        if "JSON Schema" not in tool["description"]:
            return fail(
                400, f"tools.{place}.custom.input_schema.properties: Property keys should match pattern"
            )
        return usual(request)

    usual, model.probe = model.probe, strict
    done = world.run("doctor")
    for words in (
        "lib: 1 tool",
        "✗ MCP       gone",
        "refused the schema of mcp__lib__expire,",
        ".mcp.json is ignored",
    ):
        assert words in done.stdout
    assert done.returncode == 1 and "1 problem" in done.stdout
