"""The requests that make up one scripted turn."""

import os
import sys
import time
from argparse import Namespace
from contextlib import suppress
from typing import Any

from acp_server import __version__
from acp_server.errors import BatonError
from acp_server.resident.link import Link
from acp_server.text import printable
from acp_server.workspace.roots import real_folder, workspace_of

TITLE_LENGTH = 60
CONTINUATION_SECONDS = 10
_CANCEL_SECONDS = 5
_APPROVED, _DENIED = (
    "approved by baton chat --yes",
    "nobody is there to approve it; baton chat ran without --yes",
)


def open_session(link: Link, args: Namespace, prompt: str) -> tuple[str, str]:
    """Open the session. Returns its id, and the mode of this turn."""
    client = {"name": "baton chat", "version": __version__}
    link.request("initialize", {"protocolVersion": 1, "clientInfo": client, **_extras(panel=True)})
    here, environment = workspace_of(os.getcwd()), dict(os.environ)
    if args.session is None:
        chosen = {"source": args.source, "role": args.role or "", "model": args.model or ""}
        extras = _extras(
            title=prompt.strip()[:TITLE_LENGTH],
            mode=args.mode or ("draft" if args.background else None),
            environment=environment,
            **chosen,
        )
        opened = link.request("session/new", {"cwd": real_folder(here), **extras})
        return opened["sessionId"], _mode(args, opened)
    found = link.request("_baton/find", {"name": args.session, "cwd": here})
    name, root = found["sessionId"], found["root"]
    folder = root if os.path.isdir(root) else here  # the prompt then says that the root is gone
    opened = link.request(
        "session/resume", {"sessionId": name, "cwd": folder, **_extras(environment=environment)}
    )
    if folder != here:
        _tell(f"↪ restored workspace dir: {root}")
    if found["state"] != "idle":
        _tell("This session has an unfinished turn. If that is running somewhere, the prompt waits for it.")
    return name, _mode(args, opened)


def _mode(args: Namespace, opened: Any) -> str:
    """The mode of this turn: the one given, else `plan` if the session is in it, else `ask`."""
    return args.mode or ("plan" if opened["modes"]["currentModeId"] == "plan" else "ask")


def start_task(link: Link, session: str, mode: str, prompt: str) -> str:
    """Start a background task, and return its turn's id."""
    content, extras = [{"type": "text", "text": prompt}], _extras(literal=True, mode=mode, background=True)
    reply = link.request("session/prompt", {"sessionId": session, "prompt": content, **extras})
    return str(_account(reply)["turn"])


def run_turn(link: Link, session: str, mode: str, prompt: str, *, yes: bool) -> dict[str, Any]:
    """The engine's account of the turn. Its `stop` is `aborted` after a signal."""
    account: dict[str, Any] = {"turn": "", "text": "", "denied": []}

    def listen(method: str, params: Any) -> None:
        if method == "_baton/alive":  # sent from the first approval on, while the turn shows life
            account.update(params)
            link.deadline = time.monotonic() + CONTINUATION_SECONDS
        else:
            show_warning(method, params)

    link.on_notification = listen
    extras = _extras(
        literal=True,
        mode=mode,
        unattended={"approve": yes, "reason": _APPROVED if yes else _DENIED},
    )
    try:
        content = [{"type": "text", "text": prompt}]
        reply = link.request("session/prompt", {"sessionId": session, "prompt": content, **extras})
        return account | {"stop": "cancelled"} | _account(reply)
    except TimeoutError:
        return account | {"stop": "continuation_timeout"}
    except KeyboardInterrupt:
        link.on_notification, link.deadline = show_warning, time.monotonic() + _CANCEL_SECONDS
        with suppress(TimeoutError, BatonError):
            link.cancel()
            account |= _account(link.reply())
        return account | {"stop": "aborted"}


def show_warning(method: str, params: Any) -> None:
    match method, params:
        case "session/update", {"update": {"_meta": {"baton": {"ending": _}}}}:
            pass  # it may be of an earlier turn; the reply to our prompt has ours
        case "session/update", {"update": {"sessionUpdate": "notice", "severity": "warning", "title": text}}:
            _tell(f"⚠ {text}")


def _account(reply: Any) -> dict[str, Any]:
    return dict(reply.get("_meta", {}).get("baton", {}))


def _extras(**fields: Any) -> dict[str, Any]:
    return {"_meta": {"baton": fields}}


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)
