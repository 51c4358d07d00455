"""Baton is under the MIT licence wherever it is shipped, and what it needs at run time is permissively licensed."""

import json
import re
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

CHECKOUT = Path(__file__).parents[1]
LICENCE = (CHECKOUT / "LICENSE").read_text()
PERMISSIVE = re.compile(
    r"\b(MIT|0?BSD|Apache|ISC|Internet Systems Consortium|PSF|Python Software Foundation|Unlicense|CC0|Zlib|CNRI)\b"
)
COPYLEFT = re.compile(r"GPL|\bMPL\b|Mozilla|\bEPL\b|EUPL|SSPL|BUSL")
# These extras' SDKs cannot be installed without a package under MPL 2.0, which binds only that package's files.
UNDER_MPL = {"azure": {"certifi"}, "vertex": {"certifi"}, "local": {"tqdm"}}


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


def not_permissive(names):
    licences = {name: licence_of(name) for name in names}
    return {
        name: text for name, text in licences.items() if COPYLEFT.search(text) or not PERMISSIVE.search(text)
    }


def test_every_run_time_dependency_is_permissive():
    names = needed_by("baton-acp", (), set())
    assert {"pygls", "pysocks"} <= names  # the second comes only through an extra of urllib3
    assert not not_permissive(names)


@pytest.mark.parametrize("extra", metadata.metadata("baton-acp").get_all("Provides-Extra"))
def test_every_extra_is_permissive_apart_from_the_listed_mpl_packages(extra):
    found = not_permissive(needed_by("baton-acp", (extra,), set()))
    assert found.keys() == UNDER_MPL.get(extra, set())
    assert all("MPL-2.0" in text and "GPL" not in text for text in found.values())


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
