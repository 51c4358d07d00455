"""Where each agent comes from, and the least set-up that points it at another model server."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import parts
from tests.support.world import BATON

MODEL, KEY = "scripted", "not-a-real-key"
WINDOW = 1_000_000  # for agents that ask; none reaches its limit here


@dataclass
class Setup:
    command: list[str | Path]
    variables: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # in the user's home


@dataclass
class Product:
    label: str
    package: str  # on npm
    setup: Callable[[Path, str], Setup]  # from its node_modules and the model's origin

    @property
    def folder(self) -> Path:
        return parts.CACHE / "peers" / self.package.replace("/", "-")


def install(product: Product) -> None:
    if product.package and not (done := product.folder / ".installed").exists():
        print(f"Installing {product.package}", file=sys.stderr)
        product.folder.mkdir(parents=True, exist_ok=True)
        parts.npm(product.folder, "install", "--prefix", product.folder, product.package)
        done.touch()


def _native(modules: Path, pattern: str) -> Path:
    """The plainest build of a program, without the Node.js launcher that would add to its time and memory."""
    return min(modules.glob(pattern), key=lambda path: len(str(path)))


def _baton(_: Path, origin: str) -> Setup:
    model = {"PROVIDER": "openai", "BASE_URL": f"{origin}/v1", "MODEL": MODEL, "API_KEY": KEY}
    return Setup(
        [BATON, "acp"],
        {f"BATON_{name}": value for name, value in model.items()},
        {".baton/config.toml": f"[providers.openai]\ncontext_window = {WINDOW}\n"},
    )


def _codex(modules: Path, origin: str) -> Setup:
    config = (
        f'model_provider = "local"\nmodel = "{MODEL}"\n'
        "[features]\nplugins = false\n"  # it would try to download them
        f'[model_providers.local]\nname = "Local"\nbase_url = "{origin}/v1"\nenv_key = "OPENAI_API_KEY"\n'
    )
    program = _native(modules, "@zed-industries/codex-acp-linux-*/bin/codex-acp")
    return Setup([program], {"OPENAI_API_KEY": KEY}, {".codex/config.toml": config})


def _claude(modules: Path, origin: str) -> Setup:
    return Setup(
        [modules / ".bin/claude-agent-acp"],
        {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": origin,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
    )


def _gemini(modules: Path, origin: str) -> Setup:
    settings = {
        # A named model needs no routing request, and a script looks like a loop.
        "model": {"disableLoopDetection": True, "name": "gemini-2.5-flash"},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"folderTrust": {"enabled": False}, "auth": {"selectedType": "gemini-api-key"}},
    }
    return Setup(
        [modules / ".bin/gemini", "--acp"],
        {"GOOGLE_GEMINI_BASE_URL": origin, "GEMINI_API_KEY": KEY},
        {".gemini/settings.json": json.dumps(settings)},
    )


def _opencode(modules: Path, origin: str) -> Setup:
    local = {
        "models": {MODEL: {"limit": {"context": WINDOW, "output": 32_000}}},
        "npm": "@ai-sdk/openai-compatible",
        "options": {"apiKey": KEY, "baseURL": f"{origin}/v1"},
    }
    downloads = ("AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "MODELS_FETCH")
    return Setup(
        [_native(modules, "opencode-linux-*/bin/opencode"), "acp", "--pure"],
        {f"OPENCODE_DISABLE_{name}": "1" for name in downloads},
        {
            ".config/opencode/opencode.json": json.dumps(
                {"model": f"local/{MODEL}", "provider": {"local": local}}
            )
        },
    )


AGENTS = {
    "baton": Product("Baton", "", _baton),
    "codex": Product("Codex (Rust)", "@zed-industries/codex-acp@0.16.0", _codex),
    "claude": Product("Claude", "@agentclientprotocol/claude-agent-acp@0.117.1", _claude),
    "gemini": Product("Gemini", "@google/gemini-cli@0.72.0", _gemini),
    "opencode": Product("OpenCode", "opencode-ai@1.19.5", _opencode),
}
