"""`baton setup`: choose a model, check it with a real request, and save the choice."""

import argparse
import asyncio
import sys
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from acp_server.cli.manage import setup_questions
from acp_server.config import checked, load_settings, parse_toml, write_private
from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.catalog import BUILT_IN
from acp_server.models.embedded import weights
from acp_server.models.endpoints import (
    Endpoint,
    configured_address,
    dialect_of,
    find_endpoint,
    known,
    origin,
    section,
    tidy_address,
    variable,
)
from acp_server.models.failures import Refused
from acp_server.models.keys import store_key
from acp_server.models.probe import list_models, try_model
from acp_server.models.providers import offered_models
from acp_server.models.saving import with_changes
from acp_server.settings import Settings
from acp_server.text import decode, printable, shorten

MAX_KEY_BYTES = 8192
MENU_LENGTH = 12
_OVERRIDES = ("BATON_PROVIDER", "BATON_MODEL", "BATON_BASE_URL", "BATON_API_KEY")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", help=f"{', '.join(BUILT_IN)}, or a name of your own; asks nothing")
    parser.add_argument("--model", help="the model's name; for `local`, a GGUF file or a Hugging Face name")
    parser.add_argument("--base-url", metavar="URL", help="the server's address")
    parser.add_argument(
        "--dialect", choices=list(setup_questions.DIALECTS), help="what a provider of your own speaks"
    )
    parser.add_argument("--key-stdin", action="store_true", help="read the API key from standard input")
    parser.add_argument("--yes", action="store_true", help="agree to download the embedded model")
    parser.add_argument("--no-check", action="store_true", help="save without sending a request")


def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.home)
    if args.provider:
        _set_up(args, settings, args.provider, args.base_url, args.dialect, interactive=False)
        return 0
    if args.key_stdin or args.base_url or args.dialect or not (sys.stdin.isatty() and sys.stdout.isatty()):
        advice = (
            "run `baton setup` alone in a terminal, or as in: baton setup --provider anthropic --key-stdin"
        )
        raise BatonError(
            "No provider was named", "these flags, or a run with no terminal, need one", advice, "usage"
        )
    try:
        while True:
            try:
                _set_up(args, settings, *setup_questions.ask_provider(settings), interactive=True)
                return 0
            except BatonError as error:
                advice = "" if "baton setup" in error.next else error.next
                lines = filter(None, (error.summary, error.reason, advice))
                print("\n✗ " + printable("\n  ".join(lines)) + "\n")
                if not setup_questions.confirm("Nothing was saved. Try again?"):
                    return 1
    except (KeyboardInterrupt, EOFError):
        print("Nothing was saved.")
        return 130


def _set_up(
    args: argparse.Namespace,
    settings: Settings,
    provider: str,
    address: str | None,
    dialect: str | None,
    interactive: bool,
) -> None:
    path = args.home / "config.toml"
    own = _provider_changes(path, settings, provider, address, dialect)
    changes: dict[str, Any] = {"providers": {provider: own}} if own else {}
    settings = checked(parse_toml(with_changes(path, changes), path), Settings, path)
    key = ""
    if dialect_of(settings, provider) == "local":
        endpoint = Endpoint(provider, "local", "")
        name = _fetch_weights(args.model or _default_weights(interactive), args.yes, interactive)
    else:
        endpoint = find_endpoint(args.home, settings, ModelRef(provider, ""), overrides=False)
        key = (
            setup_questions.ask_key(settings, endpoint)
            if interactive
            else _piped_key()
            if args.key_stdin
            else ""
        )
        if key:
            endpoint = replace(endpoint, key=key, key_source="your input")
        name = args.model or _choose_model(settings, endpoint, interactive)
    model = ModelRef(provider, name, endpoint.base_url)
    if not args.no_check:
        print(f"Checking {printable(str(model))} …", flush=True)
        asyncio.run(try_model(settings, endpoint, model))
    text = with_changes(path, {"model": {"provider": provider, "name": name}} | changes)
    try:
        if key:
            store_key(args.home, endpoint.base_url, key)
        write_private(path, text)
    except OSError as error:
        raise BatonError(
            f"Cannot write to {args.home}", str(error), "check the folder's permissions"
        ) from error
    print(f"✓ Baton will use {printable(str(model))}. Saved in {path}.")
    for override in filter(variable, (*_OVERRIDES, section(settings, provider).api_key_env if key else "")):
        print(f"! {override} is set, and takes precedence until you unset it.")
    if provider == "ollama":
        print("! Ollama cuts long conversations silently: start it with OLLAMA_CONTEXT_LENGTH=32768 or more.")


def _provider_changes(
    path: Path, settings: Settings, provider: str, address: str | None, dialect: str | None
) -> dict[str, Any]:
    """What the provider's section lacks of this address and dialect."""
    changes: dict[str, Any] = {}
    own, is_new = section(settings, provider), provider not in BUILT_IN | settings.providers
    if dialect and (is_new or dialect != dialect_of(settings, provider)):
        changes["dialect"] = dialect
    if address:
        spoken = changes.get("dialect") or ("openai" if is_new else dialect_of(settings, provider))
        address, before = (
            tidy_address(address, spoken),
            "" if is_new else configured_address(settings, provider),
        )
        if (own.api_key_env or own.headers) and origin(address) != origin(before):
            reason = f"its `api_key_env` or `headers` are meant for {before}"
            advice = f"use --provider with a new name, or edit [providers.{provider}] in {path}"
            raise BatonError(f"Cannot move {provider} to another address", reason, advice, "usage")
        if address != before:
            changes["base_url"] = address
    return changes


def _piped_key() -> str:
    try:
        data = sys.stdin.buffer.read(MAX_KEY_BYTES + 1)
        key = decode(data).text.strip() if len(data) <= MAX_KEY_BYTES else ""
    except UnicodeError:
        key = ""
    if not (key and key.isascii() and key.isprintable()):
        advice = 'pipe the key alone, as in: printf %s "$KEY" | baton setup --provider NAME --key-stdin'
        raise BatonError("Standard input holds no key", "a key is one line of ASCII", advice, "usage")
    return key


def _choose_model(settings: Settings, endpoint: Endpoint, interactive: bool) -> str:
    names = list(dict.fromkeys(offered_models(settings, endpoint.provider, endpoint.base_url)))
    if not names or (interactive and not known(settings, endpoint.provider).key_variables):
        try:
            names = asyncio.run(list_models(settings, endpoint))
        except Refused:  # not every server has a list
            if not interactive:
                raise
        if not interactive and len(names) != 1:
            reason = f"{endpoint.base_url} has {printable(shorten(', '.join(names), 600)) or 'no models'}"
            raise BatonError("No model was named", reason, "choose one with --model", "usage")
    if not interactive:
        return names[0]
    menu = {name: printable(name) for name in names[:MENU_LENGTH]} | {"": "Another …"}
    return (names and setup_questions.choose("Which model?", menu)) or setup_questions.ask(
        "Model name: ", among=names
    )


def _default_weights(interactive: bool) -> str:
    usual = BUILT_IN["local"].models[0]
    menu = {usual: f"{usual}  (recommended; needs about 6 GB of memory)", "": "Another GGUF …"}
    return (setup_questions.choose("Which model?", menu) if interactive else usual) or setup_questions.ask(
        "Path, or OWNER/REPOSITORY:Q4_K_M: "
    )


def _fetch_weights(name: str, agreed: bool, interactive: bool) -> str:
    weights.require_extra()
    if not weights.is_on_hub(name):
        return str(weights.find_weights(str(Path(name).expanduser().absolute())))
    if not weights.downloaded(name):
        files = weights.files_to_download(name)
        what = f"{name} ({sum(files.values()) / 1e9:.1f} GB) from Hugging Face"
        if not (agreed or (interactive and setup_questions.confirm(f"Download {what}?"))):
            advice = "agree to the download, or choose another model" if interactive else "add --yes to agree"
            raise BatonError("The model is not downloaded", f"it takes {what}", advice, "usage")
        weights.download(name, files)
    return name
