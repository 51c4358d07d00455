"""What `baton setup` asks in a terminal."""

from collections.abc import Sequence

from acp_server.events import MODES
from acp_server.models.catalog import BUILT_IN, LOCAL_SERVERS
from acp_server.models.endpoints import Endpoint, configured_address, known, lacks_key
from acp_server.settings import Settings
from acp_server.text import printable

DIALECTS = {
    "openai": "Chat Completions (most do)",
    "anthropic": "Anthropic Messages",
    "responses": "OpenAI Responses",
}
_CLOUD_QUESTIONS = {
    "bedrock": ("region", "AWS region: "),
    "vertex": ("project", "Google Cloud project: "),
    "azure": ("base_url", "Endpoint, as in https://NAME.openai.azure.com: "),
}


def ask_provider(settings: Settings) -> tuple[str, dict[str, str]]:
    """A provider, and those of its settings that may be new."""
    kinds = {
        "hosted": "A hosted provider   Anthropic, OpenAI, a ChatGPT plan, Gemini, your cloud, and more",
        "server": "Your own server     Ollama, LM Studio, llama.cpp, or any address",
        "local": "The embedded model  no key; runs on this computer",
    }
    kind = choose("Where should Baton's model run?", kinds)
    if kind == "local":
        return "local", {}
    if kind == "hosted":
        hosted = {
            name: provider.label
            for name, provider in BUILT_IN.items()
            if provider.keys_page or provider.login
        }
        provider = choose("Which provider?", hosted)
        if configured_address(settings, provider):
            return provider, {}
        setting, question = _CLOUD_QUESTIONS[provider]
        return provider, {setting: ask(question)}
    own = {name: printable(name) for name in settings.providers if name not in BUILT_IN}
    menu = {name: BUILT_IN[name].label for name in LOCAL_SERVERS} | own | {"": "Another …"}
    if provider := choose("Which server?", menu):
        return provider, {"base_url": ask("Address: ", default=configured_address(settings, provider))}
    address = ask("Address: ")
    dialect = choose("Which API does it speak?", DIALECTS)
    return ask("A name for it: ", default="custom"), {"base_url": address, "dialect": dialect}


def ask_key(settings: Settings, endpoint: Endpoint) -> str:
    from prompt_toolkit import prompt

    if lacks_key(settings, endpoint):
        if page := known(settings, endpoint.provider).keys_page:
            print(f"Get a key at {page}")
        return ask("API key: ", hidden=True)
    if endpoint.login == "vertex":
        return ""
    hint = f"Enter uses {endpoint.credentials}" if endpoint.credentials else "Enter for none"
    return prompt(f"API key ({hint}): ", is_password=True).strip()


def ask_workspace() -> str:
    print(
        "This key serves several workspaces. Their ids are in the Claude Console, under Settings → Workspaces."
    )
    return ask("Workspace id: ")


def ask_mode() -> str:
    print()
    modes: dict[str, str] = {name: f"{name:7}{MODES[name]}" for name in MODES if name in ("ask", "draft")}
    return choose("How should Baton work by default?", modes)


def ask(question: str, default: str = "", among: Sequence[str] = (), hidden: bool = False) -> str:
    from prompt_toolkit import prompt
    from prompt_toolkit.completion import WordCompleter

    completer = (
        WordCompleter(list(among), ignore_case=True, sentence=True, match_middle=True) if among else None
    )
    while not (answer := prompt(question, default=default, completer=completer, is_password=hidden).strip()):
        pass
    return answer


def choose(question: str, options: dict[str, str]) -> str:
    from prompt_toolkit.shortcuts import choice

    answer = choice(question, options=list(options.items()))
    print()
    return answer


def confirm(question: str) -> bool:
    return bool(choose(question, {"yes": "Yes", "": "No"}))
