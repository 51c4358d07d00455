"""Install Baton's Neovim plugin, or bring it up to date. Run it again after upgrading Baton."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import acp_server
from acp_server.errors import BatonError
from acp_server.text import printable

_FOLDERS = ("plugin", "lua", "doc")
_RECEIPT = ".installed-by-baton"  # only a folder that holds this is ever replaced or removed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("editor", choices=["nvim"])
    parser.add_argument("--to", metavar="DIR", help="the plugin's folder (default: Neovim's package path)")
    parser.add_argument("--remove", action="store_true", help="remove the plugin")


def run(args: argparse.Namespace) -> int:
    target = Path(os.path.abspath(os.path.expanduser(args.to))) if args.to else _usual_folder()
    if os.path.lexists(target) and not _is_ours(target):
        raise BatonError(
            f"Will not change {target}",
            "it exists, and `baton install` did not make it",
            "move it away, or choose another folder with --to",
        )
    if not args.remove:
        _install(target)
        said = f"Installed the Neovim plugin in {target}\nRestart Neovim, then run :Baton"
    elif (target / _RECEIPT).exists():
        shutil.rmtree(target)
        said = f"Removed {target}"
    else:
        said = f"The plugin is not installed in {target}"
    print(printable(said))
    return 0


def _usual_folder() -> Path:
    """Under Neovim's `stdpath("data")`, where packages load with no configuration."""
    name, base = os.environ.get("NVIM_APPNAME") or "nvim", os.environ.get("XDG_DATA_HOME")
    if sys.platform == "win32":
        data = Path(base or os.environ["LOCALAPPDATA"], f"{name}-data")
    else:
        data = Path(base or Path.home() / ".local/share", name)
    return data.absolute() / "site/pack/baton/start/baton"


def _is_ours(folder: Path) -> bool:
    if folder.is_symlink() or not folder.is_dir():
        return False
    return (folder / _RECEIPT).is_file() or not any(folder.iterdir())


def _source() -> Path:
    package = Path(acp_server.__file__).parent
    for folder in (package / "nvim", package.parent / "editors/nvim"):
        if (folder / "plugin/baton.lua").is_file():
            return folder
    raise BatonError("The plugin is missing from this Baton", f"it is not in {package}", "reinstall Baton")


def _install(target: Path) -> None:
    """The new copy is made whole beside the old, so a failure leaves the old one working."""
    source = _source()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".baton-", dir=target.parent) as scratch:
        fresh = Path(scratch, "new")
        for name in _FOLDERS:
            for file in filter(Path.is_file, (source / name).rglob("*")):
                copy = fresh / file.relative_to(source)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)  # not the modes: the package may be read-only
        shutil.copyfile(source / "LICENSE", fresh / "LICENSE")
        (fresh / _RECEIPT).write_text(f"{acp_server.__version__}\n", encoding="utf-8")
        if target.exists():
            target.rename(Path(scratch, "old"))
        fresh.rename(target)
