"""What `baton setup` asks in a terminal."""

from collections.abc import Sequence

from acp_server.models.catalog import BUILT_IN, LOCAL_SERVERS
from acp_server.models.endpoints import Endpoint, configured_address, known, lacks_key
from acp_server.settings import Settings
from acp_server.text import printable

DIALECTS = {
    "openai": "Chat Completions (most do)",
    "anthropic": "Anthropic Messages",
    "responses": "OpenAI Responses",
}


def ask_provider(settings: Settings) -> tuple[str, str | None, str | None]:
    """A provider, and its address and dialect where they may be new."""
    kinds = {
        "hosted": "A hosted provider   Anthropic, OpenAI, OpenRouter, Gemini, DeepSeek",
        "server": "Your own server     Ollama, LM Studio, llama.cpp, or any address",
        "local": "The embedded model  no key; runs on this computer",
    }
    kind = choose("Where should Baton's model run?", kinds)
    if kind == "local":
        return "local", None, None
    if kind == "hosted":
        hosted = {name: provider.label for name, provider in BUILT_IN.items() if provider.keys_page}
        return choose("Which provider?", hosted), None, None
    own = {name: printable(name) for name in settings.providers if name not in BUILT_IN}
    menu = {name: BUILT_IN[name].label for name in LOCAL_SERVERS} | own | {"": "Another …"}
    if provider := choose("Which server?", menu):
        return provider, ask("Address: ", default=configured_address(settings, provider)), None
    address = ask("Address: ")
    dialect = choose("Which API does it speak?", DIALECTS)
    return ask("A name for it: ", default="custom"), address, dialect


def ask_key(settings: Settings, endpoint: Endpoint) -> str:
    from prompt_toolkit import prompt

    if lacks_key(settings, endpoint):
        if page := known(settings, endpoint.provider).keys_page:
            print(f"Get a key at {page}")
        return ask("API key: ", hidden=True)
    hint = f"Enter keeps the one from {endpoint.key_source}" if endpoint.key else "Enter for none"
    return prompt(f"API key ({hint}): ", is_password=True).strip()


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
