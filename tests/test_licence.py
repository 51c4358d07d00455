"""Baton is under the MIT licence wherever it is shipped, and needs only permissively licensed packages."""

import json
import re
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[1]
LICENCE = (CHECKOUT / "LICENSE").read_text()
PERMISSIVE = re.compile(r"\b(MIT|0?BSD|Apache|ISC|PSF|Python Software Foundation|Unlicense|CC0|Zlib|CNRI)\b")
COPYLEFT = re.compile(r"GPL|\bMPL\b|Mozilla|\bEPL\b|EUPL|SSPL|BUSL")


def needed_by(name, extras, found):
    for requirement in map(Requirement, metadata.requires(name) or ()):
        marker, key = requirement.marker, (canonicalize_name(requirement.name), frozenset(requirement.extras))
        if key not in found and (not marker or any(marker.evaluate({"extra": e}) for e in ("", *extras))):
            found.add(key)
            needed_by(*key, found)
    return {name for name, _ in found}


def licence_of(name):
    about = metadata.metadata(name)
    classifiers = [line for line in about.get_all("Classifier", ()) if line.startswith("License ::")]
    return about.get("License-Expression") or " ".join([about.get("License", "")[:100], *classifiers])


def test_every_run_time_dependency_is_permissive():
    licences = {name: licence_of(name) for name in needed_by("baton-acp", (), set())}
    assert {"pygls", "pysocks"} <= licences.keys()  # the second comes only through an extra
    assert not {
        name: text for name, text in licences.items() if COPYLEFT.search(text) or not PERMISSIVE.search(text)
    }


def test_the_installed_neovim_plugin_has_the_licence(world):
    assert LICENCE.startswith("MIT License") and "The Baton authors" in LICENCE
    assert world.run("install", "nvim", "--to", world.folder / "plugin").returncode == 0
    assert (world.folder / "plugin/LICENSE").read_text() == LICENCE


def test_the_vs_code_extension_has_the_licence():
    """That the packaged extension holds it is checked where the VS Code tests build that."""
    extension = CHECKOUT / "editors/vscode"
    manifest = json.loads((extension / "package.json").read_text())
    assert manifest["license"] == "MIT" and "LICENSE" in manifest["files"]
    assert (extension / "LICENSE").read_text() == LICENCE
