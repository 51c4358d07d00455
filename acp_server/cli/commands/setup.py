"""`baton setup`: choose a model, check it with a real request, and save the choice."""

import argparse
import asyncio
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from acp_server.cli.manage import probe_tools, setup_questions, setup_ripgrep, setup_sign_in
from acp_server.config import checked, load_settings, parse_toml, read_optional, write_private
from acp_server.errors import BatonError
from acp_server.messages import ModelRef
from acp_server.models.catalog import BUILT_IN
from acp_server.models.client import Models
from acp_server.models.discovery import can_list, list_models
from acp_server.models.embedded import weights
from acp_server.models.endpoints import (
    Endpoint,
    configured_address,
    dialect_of,
    find_endpoint,
    origin,
    section,
    tidy_address,
    variable,
    with_key,
)
from acp_server.models.failures import NeedsWorkspace, Refused
from acp_server.models.keys import store_key
from acp_server.models.listings import Listing, is_served
from acp_server.models.probe import try_model
from acp_server.models.providers import offered_models
from acp_server.models.settings_file import with_changes
from acp_server.settings import Settings
from acp_server.text import decode, printable, shorten

MAX_KEY_BYTES = 8192
MENU_LENGTH = 12
_PROVIDER_FLAGS = ("base_url", "dialect", "api_key_command", "workspace_id", "region", "project")
_OVERRIDES = ("BATON_PROVIDER", "BATON_MODEL", "BATON_BASE_URL", "BATON_API_KEY")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--provider", help=f"{', '.join(BUILT_IN)}, or a name of your own; asks nothing")
    parser.add_argument("--model", help="the model's name; for `local`, a GGUF file or a Hugging Face name")
    parser.add_argument("--base-url", metavar="URL", help="the server's address")
    parser.add_argument(
        "--dialect", choices=list(setup_questions.DIALECTS), help="what a provider of your own speaks"
    )
    parser.add_argument("--key-stdin", action="store_true", help="read the API key from standard input")
    parser.add_argument(
        "--key-command",
        dest="api_key_command",
        metavar="COMMAND",
        help="a shell command that prints the API key",
    )
    parser.add_argument(
        "--workspace-id", metavar="ID", help="for an Anthropic key that serves several workspaces"
    )
    parser.add_argument("--region", help="for bedrock and vertex")
    parser.add_argument(
        "--aws-profile", dest="aws_profile", metavar="NAME", help="the AWS profile, for bedrock"
    )
    parser.add_argument("--project", help="the Google Cloud project, for vertex")
    parser.add_argument("--new-account", action="store_true", help="for chatgpt: sign in to another account")
    parser.add_argument("--sign-out", action="store_true", help="end the sign-in with ChatGPT")
    parser.add_argument("--yes", action="store_true", help="agree to download the embedded model")
    parser.add_argument("--no-check", action="store_true", help="save without sending a request")


def run(args: argparse.Namespace) -> int:
    settings = load_settings(args.home)
    if args.sign_out:
        setup_sign_in.sign_out(args.home, settings)
        return 0
    flags = {name: getattr(args, name) for name in _PROVIDER_FLAGS} | {"profile": args.aws_profile}
    given = {name: value for name, value in flags.items() if value is not None}
    if args.provider:
        _set_up(args, settings, args.provider, given, interactive=False)
        setup_ripgrep.offer(interactive=False)
        return 0
    if args.key_stdin or given or not (sys.stdin.isatty() and sys.stdout.isatty()):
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
                break
            except BatonError as error:
                advice = "" if "baton setup" in error.next else error.next
                lines = filter(None, (error.summary, error.reason, advice))
                print("\n✗ " + printable("\n  ".join(lines)) + "\n")
                if not setup_questions.confirm("Nothing was saved. Try again?"):
                    return 1
    except (KeyboardInterrupt, EOFError):
        print("Nothing was saved.")
        return 130
    _offer_drafts(args.home / "config.toml")
    setup_ripgrep.offer(interactive=True)
    return 0


def _offer_drafts(path: Path) -> None:
    """Offer draft mode, unless a mode was chosen before. The model is saved by now, so backing out loses nothing."""
    if "mode" in parse_toml(read_optional(path), path).get("agent", {}):
        return
    with suppress(KeyboardInterrupt, EOFError):
        mode = setup_questions.ask_mode()
        write_private(path, with_changes(path, {"agent": {"mode": mode}}))
        print(f"✓ New sessions start in {mode} mode. `/mode` changes it for one session.")


def _set_up(
    args: argparse.Namespace,
    settings: Settings,
    provider: str,
    given: dict[str, str],
    interactive: bool,
) -> None:
    """`given` holds settings for the provider's section."""
    path = args.home / "config.toml"
    own = {name: value for name, value in given.items() if name not in ("base_url", "dialect")}
    own |= _provider_changes(path, settings, provider, given.get("base_url"), given.get("dialect"))
    changes: dict[str, Any] = {"providers": {provider: own}} if own else {}
    settings, key, name = _with(path, changes), "", args.model or ""

    def endpoint() -> Endpoint:
        found = find_endpoint(args.home, settings, ModelRef(provider, name), overrides=False)
        return with_key(found, key, "your input") if key else found

    def check() -> list[str]:
        model = ModelRef(provider, name, endpoint().address)
        print(f"Checking {printable(str(model))} …", flush=True)
        return asyncio.run(_check(args.home, settings, endpoint(), model))

    if dialect_of(settings, provider) == "local":
        name = _fetch_weights(name or _default_weights(interactive), args.yes, interactive)
    else:
        if provider == "chatgpt":
            setup_sign_in.sign_in(args.home, settings, args.new_account)
        elif endpoint().login != "command":
            if interactive:
                key = setup_questions.ask_key(settings, endpoint())
            elif args.key_stdin:
                key = _piped_key()
        elif args.key_stdin:
            raise BatonError(
                "This provider's key comes from a command", next="remove its `api_key_command`", kind="usage"
            )
        name = name or _choose_model(args.home, settings, endpoint(), interactive, not args.no_check)
    try:
        doubts = [] if args.no_check else check()
    except NeedsWorkspace:
        if not interactive:
            raise
        changes = {"providers": {provider: own | {"workspace_id": setup_questions.ask_workspace()}}}
        settings = _with(path, changes)
        doubts = check()
    model = ModelRef(provider, name)
    text = with_changes(path, {"model": {"provider": provider, "name": name}} | changes)
    try:
        if key:
            store_key(args.home, endpoint().address, key)
        write_private(path, text)
    except OSError as error:
        raise BatonError(
            f"Cannot write to {args.home}", str(error), "check the folder's permissions"
        ) from error
    print(f"✓ Baton will use {printable(str(model))}. Saved in {path}.")
    for doubt in doubts:
        print(f"! {printable(doubt)}")
    for override in filter(variable, (*_OVERRIDES, section(settings, provider).api_key_env if key else "")):
        print(f"! {override} is set, and takes precedence until you unset it.")
    if provider == "ollama":
        print("! Ollama cuts long conversations silently: start it with OLLAMA_CONTEXT_LENGTH=32768 or more.")


async def _check(home: Path, settings: Settings, endpoint: Endpoint, model: ModelRef) -> list[str]:
    tools = await probe_tools.gather(home, settings, os.getcwd())
    doubts = await try_model(home, settings, endpoint, model, tools.specs)
    return [*doubts, *(f"The MCP server {line}" for line in tools.failed)]


def _with(path: Path, changes: dict[str, Any]) -> Settings:
    return checked(parse_toml(with_changes(path, changes), path), Settings, path)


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
        if (own.api_key_env or own.api_key_command or own.headers) and origin(address) != origin(before):
            reason = f"its `api_key_env`, `api_key_command` or `headers` are meant for {before}"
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


def _choose_model(home: Path, settings: Settings, endpoint: Endpoint, interactive: bool, ask: bool) -> str:
    """The provider's own list says what there is. The names that Baton knows only say what comes first."""
    usual = offered_models(settings, endpoint.provider, endpoint.address, {})
    listed: Listing = {}
    own = section(settings, endpoint.provider).models or settings.model.provider == endpoint.provider
    if can_list(endpoint) and (interactive or not usual or (ask and not own)):
        # Not every server has a list, and the check that follows reports a bad key.
        with suppress(*((BatonError,) if usual else (Refused, NeedsWorkspace) if interactive else ())):
            listed = asyncio.run(list_models(Models(home), settings, endpoint))
    offered = offered_models(settings, endpoint.provider, endpoint.address, listed)
    current = [name for name in offered if is_served(name, listed)]
    names = list(dict.fromkeys([*current, *listed]))
    if not (interactive or current or len(names) == 1 or (names and endpoint.login == "chatgpt")):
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
