"""The providers that Baton knows, and what it assumes about their models."""

import re
from typing import Literal

from acp_server.messages import Value
from acp_server.settings import Dialect


class Provider(Value, frozen=True):
    label: str
    dialect: Dialect = "openai"
    base_url: str = ""
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""  # where the vendor's own tools would send the key in `key_variables`
    models: tuple[str, ...] = ()  # the first is the default
    small: str = ""  # for titles
    keys_page: str = ""


_GPT = ("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-terra", "gpt-6-luna")

# Where nothing is chosen, the first of these whose key variable is set is used.
BUILT_IN = {
    "anthropic": Provider(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        ("claude-sonnet-5-6", "claude-opus-5-6", "claude-fable-5-2", "claude-haiku-5-5"),
        "claude-haiku-5-5",
        "https://platform.claude.com/settings/keys",
    ),
    "responses": Provider(
        "OpenAI",
        "responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        _GPT,
        "gpt-6-luna",
        "https://platform.openai.com/api-keys",
    ),
    "openai": Provider(
        "OpenAI (Chat Completions)",
        "openai",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        _GPT,
        "gpt-6-luna",
    ),
    "openrouter": Provider(
        "OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        key_variables=("OPENROUTER_API_KEY",),
        models=("anthropic/claude-sonnet-5.5", "openai/gpt-6.2-sol"),
        keys_page="https://openrouter.ai/settings/keys",
    ),
    "gemini": Provider(
        "Google Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        key_variables=("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        models=("gemini-flash-latest", "gemini-pro-latest"),
        small="gemini-flash-lite-latest",
        keys_page="https://aistudio.google.com/apikey",
    ),
    "deepseek": Provider(
        "DeepSeek",
        base_url="https://api.deepseek.com/v1",
        key_variables=("DEEPSEEK_API_KEY",),
        models=("deepseek-v4-pro", "deepseek-flash"),
        keys_page="https://platform.deepseek.com/api_keys",
    ),
    "ollama": Provider("Ollama", base_url="http://127.0.0.1:11434/v1"),
    "lmstudio": Provider("LM Studio", base_url="http://127.0.0.1:1234/v1"),
    "llamacpp": Provider("llama.cpp", base_url="http://127.0.0.1:8080/v1"),
    "local": Provider("Embedded model", "local", models=("unsloth/Qwen3.5-4B-GGUF:Q4_K_M",)),
}
LOCAL_SERVERS = ("ollama", "lmstudio", "llamacpp")

LOCAL_WINDOW = 32_768
DEFAULT_WINDOW = 128_000
# Low where unsure: too low compacts early, too high costs a refused request.
_WINDOWS = (
    (r"claude-[a-z]+-([5-9]|4[.-][6-9])", 1_000_000),
    (r"claude", 200_000),
    (r"gpt-[6-9]", 922_000),
    (r"gpt-5", 272_000),
    (r"gemini|gpt-4\.1|deepseek-(v[4-9]|flash)", 1_000_000),
)


class Quirks(Value, frozen=True):
    """How a host's Chat Completions differs from what most servers take."""

    output_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    cache_field: Literal["prompt_cache_key", "cache_control"] | None = None
    effort_field: Literal["reasoning_effort", "reasoning"] = "reasoning_effort"
    thinking_switch: bool = False  # reasoning is turned off by `thinking`, not by an effort of "none"
    needs_reasoning_content: bool = False  # on every reply, even one that another model wrote
    # For hosts that refuse an unsigned tool call: the documented stand-in for calls that another model made.
    placeholder_signature: str = ""


# The first whose host matches, and whose text is in the model's name, applies.
_QUIRKS = (
    ("api.openai.com", "", Quirks("max_completion_tokens", cache_field="prompt_cache_key")),
    ("openrouter.ai", "anthropic/", Quirks(effort_field="reasoning", cache_field="cache_control")),
    ("openrouter.ai", "", Quirks(effort_field="reasoning")),
    ("api.deepseek.com", "", Quirks(thinking_switch=True, needs_reasoning_content=True)),
    (
        "generativelanguage.googleapis.com",
        "",
        Quirks(placeholder_signature="skip_thought_signature_validator"),
    ),
)
_NO_QUIRKS = Quirks()


def quirks_of(host: str, model: str) -> Quirks:
    """By host, not by provider, since a user's own provider may point to any of these."""
    return next((quirks for name, text, quirks in _QUIRKS if name == host and text in model), _NO_QUIRKS)


def usual_window(provider: str, model: str) -> int:
    if provider == "local" or provider in LOCAL_SERVERS:
        return LOCAL_WINDOW
    return next((size for pattern, size in _WINDOWS if re.search(pattern, model)), DEFAULT_WINDOW)
