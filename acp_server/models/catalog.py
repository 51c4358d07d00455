"""The providers that Baton knows, and what it assumes about their models."""

from functools import lru_cache
from typing import Literal

from msgspec.structs import replace

from acp_server.messages import Value
from acp_server.settings import Dialect

# Parts of a request that some servers refuse, and that a request can do without.
Feature = Literal[
    "usage",
    "cache",
    "signatures",
    "effort",
    "images",
    "free_order",
    "many_tools",
    "full_schemas",
    "max_tokens",
]
Login = Literal["", "command", "chatgpt", "bedrock", "vertex", "azure"]


class Provider(Value, frozen=True):
    label: str
    dialect: Dialect = "openai"
    base_url: str = ""
    key_variables: tuple[str, ...] = ()
    url_variable: str = ""  # where the vendor's own tools would send the key in `key_variables`
    # Each name stands for the newest of its family in the provider's list, and for itself until that is known.
    models: tuple[str, ...] = ()  # the first is the default
    small: str = ""  # for titles
    keys_page: str = ""
    login: Login = ""  # how it is reached without a key


_GPT = ("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-terra", "gpt-6-luna")

# Where nothing is chosen, the first of these whose key variable is set is used.
BUILT_IN = {
    "anthropic": Provider(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com/v1",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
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
    "mistral": Provider(
        "Mistral",
        base_url="https://api.mistral.ai/v1",
        key_variables=("MISTRAL_API_KEY",),
        models=("mistral-large-latest", "mistral-small-latest"),
        small="mistral-small-latest",
        keys_page="https://console.mistral.ai/api-keys",
    ),
    "groq": Provider(
        "Groq",
        base_url="https://api.groq.com/openai/v1",
        key_variables=("GROQ_API_KEY",),
        models=("openai/gpt-oss-120b",),
        keys_page="https://console.groq.com/keys",
    ),
    "xai": Provider(
        "xAI",
        base_url="https://api.x.ai/v1",
        key_variables=("XAI_API_KEY",),
        models=("grok-4.6",),
        keys_page="https://console.x.ai",
    ),
    "chatgpt": Provider("Continue with ChatGPT", "responses", "https://api.openai.com/v1", login="chatgpt"),
    "bedrock": Provider(
        "Amazon Bedrock",
        key_variables=("AWS_BEARER_TOKEN_BEDROCK",),
        models=("anthropic.claude-sonnet-5-6",),
        login="bedrock",
    ),
    "vertex": Provider("Google Vertex AI", models=("claude-sonnet-5-5",), login="vertex"),
    "azure": Provider(
        "Azure OpenAI and Foundry",
        key_variables=("AZURE_OPENAI_API_KEY",),
        url_variable="AZURE_OPENAI_ENDPOINT",
        login="azure",
    ),
    "ollama": Provider("Ollama", base_url="http://127.0.0.1:11434/v1"),
    "lmstudio": Provider("LM Studio", base_url="http://127.0.0.1:1234/v1"),
    "llamacpp": Provider("llama.cpp", base_url="http://127.0.0.1:8080/v1"),
    "local": Provider("Embedded model", "local", models=("unsloth/Qwen3.5-4B-GGUF:Q4_K_M",)),
}
# Besides keys and addresses, these decide whose account a request goes to.
ACCOUNT_VARIABLES = frozenset(
    {
        *("ANTHROPIC_WORKSPACE_ID", "ANTHROPIC_MODEL", "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"),
        *("AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_REGION", "AWS_DEFAULT_REGION"),
        *("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
        *("AZURE_TENANT_ID", "AZURE_CLIENT_ID"),
    }
)
LOCAL_SERVERS = ("ollama", "lmstudio", "llamacpp")

LOCAL_WINDOW = 32_768
# Where neither the provider nor the table knows. Too low compacts early; too high costs a refused request.
DEFAULT_WINDOW = 128_000


class Quirks(Value, frozen=True):
    """How a host differs from what most servers take."""

    output_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    cache_field: Literal["prompt_cache_key", "cache_control"] | None = None
    effort_field: Literal["reasoning_effort", "reasoning"] = "reasoning_effort"
    thinking_switch: bool = False  # reasoning is turned off by `thinking`, not by an effort of "none"
    needs_reasoning_content: bool = False  # on every reply, even one that another model wrote
    # For hosts that refuse an unsigned tool call: the documented stand-in for calls that another model made.
    placeholder_signature: str = ""
    session_field: str = ""  # keeps a session on the server that holds its cache
    # For hosts that refuse a request unless the balance covers the longest reply that it allows.
    usual_output: int | None = None
    short_call_ids: bool = False  # nine letters and digits
    plan_route: bool = False  # tools go in a namespace, and an output limit is refused
    refuses: frozenset[Feature] = frozenset()


_ROUTER = Quirks(effort_field="reasoning", session_field="session_id", usual_output=32_000)
_GEMINI = Quirks(
    placeholder_signature="skip_thought_signature_validator", refuses=frozenset({"full_schemas"})
)
# The first applies whose provider is the one in use or whose domain holds the host, and whose text is in the
# model's name.
_QUIRKS = (
    ("chatgpt", "", "", Quirks(plan_route=True)),
    ("", "api.openai.com", "", Quirks("max_completion_tokens", cache_field="prompt_cache_key")),
    ("azure", "azure.com", "", Quirks("max_completion_tokens")),
    ("openrouter", "openrouter.ai", "anthropic/", replace(_ROUTER, cache_field="cache_control")),
    ("openrouter", "openrouter.ai", "gemini", replace(_ROUTER, refuses=_GEMINI.refuses)),
    ("openrouter", "openrouter.ai", "", _ROUTER),
    ("deepseek", "api.deepseek.com", "", Quirks(thinking_switch=True, needs_reasoning_content=True)),
    ("gemini", "generativelanguage.googleapis.com", "", _GEMINI),
    ("vertex", "googleapis.com", "gemini", _GEMINI),
    ("groq", "api.groq.com", "", Quirks("max_completion_tokens")),
    (
        "mistral",
        "mistral.ai",
        "",
        Quirks(
            cache_field="prompt_cache_key", short_call_ids=True, refuses=frozenset({"usage", "free_order"})
        ),
    ),
)
_NO_QUIRKS = Quirks()


@lru_cache(maxsize=64)
def quirks_of(provider: str, host: str, model: str) -> Quirks:
    """The quirks of a provider and model. The host is matched too, since a user's own provider may point to any."""
    for name, domain, text, quirks in _QUIRKS:
        if text in model and ((name and name == provider) or f".{host}".endswith(f".{domain}")):
            return quirks
    return _NO_QUIRKS
