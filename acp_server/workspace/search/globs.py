"""Globs, as people and models write them."""

import os
import re
from collections.abc import Callable, Iterable

from acp_server.errors import BatonError
from acp_server.workspace.roots import relative

_PART = r"(?:\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\}|\[[^\]]*\]|[^,])+"  # commas in braces and brackets do not divide


def matcher(pattern: str, folder: str, prefix: str = "") -> Callable[[str], object]:
    """Tests paths relative to the folder, and with `prefix` before them too.

    As in git, a glob with no slash matches in any folder, and `!` excludes. Commas divide several.
    ripgrep's own --glob is no use here, because it overrides ignore files.
    """
    parts = [part.strip() for part in re.findall(_PART, pattern) if part.strip()]
    excluded = [part[1:] for part in parts if part.startswith("!")]
    included = [part for part in parts if not part.startswith("!")]
    if len(included) > 1:
        included.append(pattern)  # the comma may be in a name
    wanted = _compiled(included or ["*"], folder)
    if not excluded and not prefix:
        return wanted
    unwanted = _compiled([*excluded, *(f"{part.rstrip('/')}/" for part in excluded)], folder)
    return lambda path: (
        (wanted(path) or wanted(prefix + path)) and not (unwanted(path) or unwanted(prefix + path))
    )


def _compiled(patterns: Iterable[str], folder: str) -> Callable[[str], object]:
    from wcmatch import glob

    expressions: list[str] = []
    for pattern in patterns:
        readings = _readings(pattern, folder)
        try:
            expressions += glob.translate(readings, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB)[0]
        except Exception as error:  # its errors have no common base
            raise BatonError(f"Bad glob {pattern!r}", str(error)) from error
    return re.compile("|".join(expressions) or "(?!)").fullmatch


def _readings(pattern: str, folder: str) -> list[str]:
    """Brackets and braces may be part of a name, as in `app/[id]/page.tsx`."""
    inside = relative(os.path.expanduser(pattern), folder)
    if os.path.isabs(inside) or ".." in inside.split("/"):
        reason = f"it leads out of {folder}"
        raise BatonError(f"Bad glob {pattern!r}", reason, "give the folder as `path`, and a glob within it")
    whole = inside.removeprefix("./") if "/" in pattern.rstrip("/") else f"**/{inside}"
    if whole.endswith("/"):
        whole += "**"
    folders, slash, name = whole.rpartition("/")
    readings = {whole}
    for special in (r"(?<!\\)[\[\]]", r"(?<!\\)[\[\]{}]"):
        readings |= {re.sub(special, r"\\\g<0>", whole), re.sub(special, r"\\\g<0>", folders) + slash + name}
    return sorted(readings)
