"""The embedded model's GGUF file: at a path, or on Hugging Face as OWNER/REPOSITORY[:QUANTIZATION]."""

import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.text import shorten

USUAL_QUANTIZATION = "Q4_K_M"
_HUB_NAME = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?<!\.gguf)(?::([\w.-]+))?", re.IGNORECASE)
_SHARD = re.compile(r"(-\d{5}-of-\d{5})?\.gguf$", re.IGNORECASE)


def require_extra() -> None:
    if not (find_spec("xllamacpp") and find_spec("huggingface_hub")):
        advice = "in Baton's checkout, run `uv tool install '.[local]'`"
        raise BatonError("The embedded model is not installed", next=advice)


def is_on_hub(name: str) -> bool:
    return _HUB_NAME.fullmatch(name) is not None


def find_weights(name: str) -> Path:
    """The file to load. Nothing is downloaded here: `baton setup` does that, after asking."""
    require_extra()
    if is_on_hub(name):
        if path := downloaded(name):
            return path
        raise BatonError(f"The model {name} is not downloaded", next="run `baton setup`", kind="auth")
    path = Path(name).expanduser()
    advice = "give the full path of a .gguf file, or a Hugging Face name such as OWNER/REPOSITORY:Q4_K_M"
    if not path.is_absolute():  # one process serves many folders
        raise BatonError(f"Cannot find the model {name}", "its path is not absolute", advice)
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise BatonError(f"Cannot read the model {path}", error.strerror or "", advice) from error
    if magic != b"GGUF":
        raise BatonError(f"Cannot load the model {path}", "it is not a GGUF file", advice)
    return path


def downloaded(name: str) -> Path | None:
    from huggingface_hub import constants

    repository = name.partition(":")[0].replace("/", "--")
    for snapshot in Path(constants.HF_HUB_CACHE, f"models--{repository}").glob("snapshots/*"):
        files = _chosen(name, (path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*")))
        shards = re.search(r"-of-(\d{5})\.", files[0]) if files else None
        if len(files) == (int(shards[1]) if shards else 1):
            return snapshot / files[0]
    return None


def files_to_download(name: str) -> dict[str, int]:
    """Each file of the model, with its size."""
    from huggingface_hub import HfApi

    try:
        listed = HfApi().model_info(name.partition(":")[0], files_metadata=True, timeout=30).siblings or []
    except Exception as error:  # the hub's errors, and those of whichever HTTP library it uses
        advice = "check the name and your network, or give the path of a .gguf file"
        raise BatonError(f"Cannot find {name} on Hugging Face", shorten(str(error), 300), advice) from error
    sizes = {file.rfilename: file.size or 0 for file in listed}
    if files := _chosen(name, sizes):
        return {file: sizes[file] for file in files}
    others = shorten(", ".join(_models(sizes)), 600)
    reason = f"it has {others}" if others else "it has no GGUF files"
    raise BatonError(f"There is no such model as {name}", reason, "name one as OWNER/REPOSITORY:QUANTIZATION")


def download(name: str, files: Iterable[str]) -> None:
    """Into Hugging Face's own cache, with its progress bar."""
    from huggingface_hub import hf_hub_download

    try:
        for file in files:
            hf_hub_download(name.partition(":")[0], file)
    except Exception as error:
        advice = "check your network and free disk space, then try again"
        raise BatonError(f"Cannot download {name}", shorten(str(error), 300), advice) from error


def _models(files: Iterable[str]) -> dict[str, list[str]]:
    """Each model's files; a large model is split into several. Image projectors (mmproj) are left out."""
    models: dict[str, list[str]] = {}
    for file in sorted(files):
        if _SHARD.search(file) and "mmproj" not in file.lower():
            models.setdefault(_SHARD.sub("", file), []).append(file)
    return models


def _chosen(name: str, files: Iterable[str]) -> list[str]:
    models, asked = _models(files), name.partition(":")[2]
    ending = rf"(^|[-._/]){re.escape(_SHARD.sub('', asked) or USUAL_QUANTIZATION)}$"
    if fitting := [stem for stem in models if re.search(ending, stem, re.IGNORECASE)]:
        return models[min(fitting, key=len)]
    return models.popitem()[1] if len(models) == 1 and not asked else []
