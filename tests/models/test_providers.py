"""Which model is chosen, where its requests go, and which key goes with them."""

import subprocess
import sys

import pytest

from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models import providers
from acp_server.models.endpoints import find_endpoint, tidy_address
from acp_server.models.keys import store_key
from tests.models.asking import settings
from tests.support.model import ScriptedModel

NOTHING = settings()
OWN = """
[providers.work]
base_url = "https://work.invalid/v1"
api_key_env = "WORK_TOKEN"
models = ["a", "b"]
"""


@pytest.fixture
def env(monkeypatch):
    return lambda **values: [monkeypatch.setenv(name, value) for name, value in values.items()]


def test_flag_then_environment_then_settings_then_a_vendors_key(tmp_path, env):
    with pytest.raises(BatonError, match="baton setup") as caught:
        providers.default_model(tmp_path, NOTHING)
    assert caught.value.kind == "auth"
    env(DEEPSEEK_API_KEY="k")
    assert providers.default_model(tmp_path, NOTHING).provider == "deepseek"
    chosen = settings('model = {provider = "ollama", name = "qwen"}')
    assert str(providers.default_model(tmp_path, chosen)) == "ollama/qwen"
    env(BATON_PROVIDER="anthropic")
    assert providers.default_model(tmp_path, chosen).name.startswith("claude")
    env(BATON_MODEL="openai/kept-whole")
    assert str(providers.default_model(tmp_path, chosen)) == "anthropic/openai/kept-whole"
    assert str(providers.default_model(tmp_path, chosen, "gemini/pro")) == "gemini/pro"


def test_names_with_slashes(tmp_path, env):
    env(OPENROUTER_API_KEY="k")
    current = providers.default_model(tmp_path, NOTHING)

    def find(name):
        return str(providers.find_model(tmp_path, NOTHING, name, current))

    assert find("qwen/coder") == find("openrouter/qwen/coder") == "openrouter/qwen/coder"
    assert find("anthropic/claude") == "openrouter/anthropic/claude"
    env(ANTHROPIC_API_KEY="k")
    assert find("anthropic/claude") == "anthropic/claude"


def test_every_choice_is_found_again_by_its_name(tmp_path, env):
    env(OPENROUTER_API_KEY="k", OPENAI_API_KEY="k", WORK_TOKEN="k")
    current = ModelRef("openrouter", "openai/old", "https://openrouter.ai/api/v1")
    choices = providers.model_choices(tmp_path, settings(OWN), current)
    assert choices[0] == current
    assert {each.provider for each in choices} == {"openrouter", "responses", "work"}
    assert [providers.find_model(tmp_path, settings(OWN), str(each), current) for each in choices] == choices


def test_titles_stay_with_the_sessions_provider_unless_the_user_says_otherwise(tmp_path, env):
    env(ANTHROPIC_API_KEY="k")
    private = ModelRef("openai", "mine", "http://127.0.0.1:1/v1")
    assert providers.auxiliary_model(tmp_path, NOTHING, private) == private
    small = providers.auxiliary_model(tmp_path, NOTHING, providers.default_model(tmp_path, NOTHING))
    assert str(small).startswith("anthropic/claude-haiku")
    told = settings('model.auxiliary = "anthropic/small"')
    assert str(providers.auxiliary_model(tmp_path, told, private)) == "anthropic/small"


async def test_status_follows_stored_keys(tmp_path):
    hosted = settings('model.provider = "anthropic"')
    store_key(tmp_path, "https://api.anthropic.com/v1", "stored-key")
    status = providers.auth_status(tmp_path, hosted)
    assert status.state == "authenticated" and "stored-key" not in status.label
    await providers.logout(tmp_path)
    assert providers.auth_status(tmp_path, hosted).state == "unauthenticated"
    assert providers.auth_status(tmp_path, settings('model.name = "ollama/q"')).state == "not_required"


def test_secret_variables():
    assert {"BATON_API_KEY", "GEMINI_API_KEY", "WORK_TOKEN"} <= providers.secret_variables(settings(OWN))


def test_a_key_goes_only_to_the_address_that_it_is_for(tmp_path, env):
    def key(text, provider):
        return find_endpoint(tmp_path, settings(text), ModelRef(provider, "m")).key

    env(OPENAI_API_KEY="vendor", WORK_TOKEN="work", ANTHROPIC_API_KEY="gateway", BATON_API_KEY="stray")
    assert (key("", "openai"), key(OWN, "work")) == ("vendor", "work")
    assert key('providers.openai.base_url = "https://other.invalid"', "openai") == ""
    env(ANTHROPIC_BASE_URL="https://gateway.invalid")
    assert key("", "anthropic") == "gateway"
    assert key('providers.anthropic.base_url = "https://api.anthropic.com"', "anthropic") == ""
    env(BATON_PROVIDER="work", BATON_BASE_URL="https://other.invalid", BATON_API_KEY="")
    moved = find_endpoint(tmp_path, settings(OWN + 'headers = {x-token = "t"}'), ModelRef("work", "m"))
    assert (moved.host, moved.key, moved.headers) == ("other.invalid", "", {})


@pytest.mark.parametrize("now", ["https://other.invalid/v1", "http://first.invalid/v1"])
def test_a_resumed_session_stays_on_its_host_and_takes_no_other_key_there(tmp_path, env, now):
    env(BATON_BASE_URL=now, BATON_API_KEY="new")
    endpoint = find_endpoint(tmp_path, NOTHING, ModelRef("openai", "m", "https://first.invalid/v1"))
    assert (endpoint.base_url, endpoint.key) == ("https://first.invalid/v1", "")


async def test_a_resumed_session_follows_a_change_of_port(asker, model):
    before = providers.default_model(asker.home, NOTHING)
    with ScriptedModel(key="another-key") as restarted:
        restarted.script("Here now.")
        asker.use("openai", **restarted.environment())
        assert (await asker.ask(model=before)).reply.text == "Here now."
    assert not model.requests


@pytest.mark.parametrize(
    ("given", "dialect", "tidy"),
    [
        ("http://h:1", "openai", "http://h:1/v1"),
        (" http://h/v1/chat/completions/ ", "openai", "http://h/v1"),
        ("https://h/openai?api-version=1", "openai", "https://h/openai?api-version=1"),
        ("https://h/anthropic", "anthropic", "https://h/anthropic/v1"),
    ],
)
def test_addresses_as_people_paste_them(given, dialect, tidy):
    assert tidy_address(given, dialect) == tidy


@pytest.mark.parametrize(
    "bad", ["h:1", "ftp://h", "http://", "http://h:port", "http://[", "http://me:secret@h"]
)
def test_a_bad_address_is_named(bad):
    with pytest.raises(BatonError, match="Bad model address") as caught:
        tidy_address(bad, "openai")
    assert "secret" not in str(caught.value)


def test_choosing_a_model_loads_no_http_and_no_dialect():
    code = "import sys, acp_server.models.client, acp_server.models.providers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not [
        name for name in ("urllib3", "httpx2", "models.dialects", "models.embedded") if name in loaded
    ]
