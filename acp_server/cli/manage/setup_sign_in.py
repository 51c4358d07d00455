"""Signing in and out with ChatGPT, as `baton setup` shows it."""

import asyncio
import threading
import webbrowser
from pathlib import Path

from acp_server.models.credentials import chatgpt
from acp_server.models.endpoints import current_address, section
from acp_server.settings import Settings
from acp_server.text import printable


def sign_in(home: Path, settings: Settings, anew: bool) -> None:
    from acp_server.models.credentials import chatgpt_sign_in

    issuer = section(settings, "chatgpt").auth_url.rstrip("/") or chatgpt_sign_in.ISSUER
    address = current_address(settings, "chatgpt", overrides=False)
    print(
        "Baton keeps your email address and OpenAI's tokens on this computer, and sends them only to OpenAI."
    )
    print("OpenAI gets your prompts and what the model reads, and a short request for each session's title.")
    account = asyncio.run(chatgpt_sign_in.sign_in(home, settings.network, issuer, address, _open, anew))
    print(f"✓ Signed in as {printable(account.email or account.subject)}.")
    print(
        f"Baton's requests will count against your ChatGPT plan. Manage that at {chatgpt_sign_in.USAGE_PAGE}"
    )


def sign_out(home: Path, settings: Settings) -> None:
    confirmed = asyncio.run(chatgpt.sign_out(home, settings.network))
    print("✓ Signed out of ChatGPT.")
    if not confirmed:
        print("! OpenAI did not confirm it. Disconnect Baton in ChatGPT's settings to be sure.")


def _open(url: str) -> None:
    print(f"Continue with ChatGPT, in a browser on this computer:\n{url}", flush=True)
    # Some browsers do not return until they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
