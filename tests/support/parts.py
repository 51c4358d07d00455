"""The real programs and data that tests run against, each installed once into a cache outside the checkout.

A part that cannot be had raises, so its tests fail. `python -m tests.support.parts [PROGRAM...]` installs
the programs named, or else every part.
"""

import asyncio
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

CACHE = Path(os.environ.get("BATON_DEV_CACHE") or "~/.cache/baton-dev").expanduser().resolve()
CONDA_PACKAGES = {
    "rg": "ripgrep>=14",
    "nvim": "nvim>=0.12",
    "hx": "helix>=25.07",
    "code-server": "code-server>=4.114",
    "llama-server": "llama.cpp>=9000" + ("[build=cpu*]" if sys.platform == "linux" else ""),
    "tmux": "tmux>=3.4",
    "actionlint": "actionlint>=1.7",
    "stylua": "stylua=2.5",
    "selene": "selene=0.29",
    **dict.fromkeys(("node", "npm", "npx"), "nodejs=22"),
    **({"bwrap": "bubblewrap"} if sys.platform == "linux" else {}),
}
OTHER_VERSIONS = ("ripgrep=13", "ripgrep=15")  # they read ignore files differently
PYTHON_TOOLS = {
    "matrix-synapse": "matrix-synapse",
    "mcp-server-git": "mcp-server-git",
    "ty": "ty",
    "basedpyright": "basedpyright",
    "hermes-agent": "hermes-agent[acp]==0.19.0",
}
TYPESCRIPT = ("typescript-language-server@5", "typescript@5")
GO = ("gopls", "go-nocgo")
LANGUAGE_SERVERS = ("ty", "basedpyright", "typescript-language-server", "gopls")
RUST, VITE = "rust>=1.80", "vite@7"
ACP_SDK = "@agentclientprotocol/sdk@2.14.0"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_LINKS = CACHE / "links"
_UV = Path(__file__).parents[2] / "scripts" / "uv"
# Tests change the environment; installers need the user's own, with its proxies and certificates.
_ENVIRONMENT = dict(os.environ)


def program(name):
    """The path of a program in CONDA_PACKAGES. From now on it is on `path_with_tools()` too."""
    if sys.platform == "win32":
        found = shutil.which(name)
        assert found, f"On Windows, put {name} on PATH yourself"
        return Path(found)
    path = _conda(CONDA_PACKAGES[name]) / "bin" / name
    assert path.exists(), f"{CONDA_PACKAGES[name]} has no program {name}"
    with FileLock(CACHE / "links.lock"):
        _link(_LINKS / name, path)
    return path


def conda_programs(spec):
    """The `bin` folder of a conda package, which is on no PATH unless a test puts it there."""
    return _conda(spec) / "bin"


def _link(link, path):
    link.parent.mkdir(exist_ok=True)
    if _starts_with(path, b"#!"):  # a script looks for its files beside the name that it was started by
        script = f'#!/bin/sh\nexec {shlex.quote(str(path))} "$@"\n'
        if link.is_symlink() or not link.exists() or link.read_text() != script:
            link.unlink(missing_ok=True)
            link.write_text(script)
            link.chmod(0o755)
    elif link.resolve() != path.resolve():
        link.unlink(missing_ok=True)
        link.symlink_to(path)


def path_with_tools(*names):
    """A PATH with `baton`, ripgrep, the sandbox and the programs named."""
    for name in ("rg", *CONDA_PACKAGES.keys() & {"bwrap"}, *names):
        program(name)
    links = () if sys.platform == "win32" else (str(_LINKS),)
    return os.pathsep.join([str(Path(sys.executable).parent), *links, _ENVIRONMENT["PATH"]])


def python_tool(name):
    """The `bin` folder of a virtual environment that holds one of PYTHON_TOOLS and nothing of ours."""

    def install(folder):
        _run(_UV, "venv", "-q", "--python", sys.executable, folder)
        _run(_UV, "pip", "install", "-q", "--python", folder, PYTHON_TOOLS[name])

    return _once(PYTHON_TOOLS[name], install) / "bin"


def language_server(name):
    """The folders that PATH needs for one of LANGUAGE_SERVERS."""

    def install(folder):
        _run(
            program("npm"), "install", "--prefix", folder, *TYPESCRIPT, env={"PATH": path_with_tools("node")}
        )

    if name in PYTHON_TOOLS:
        return [python_tool(name)]
    if name == "gopls":
        return [conda_programs(spec) for spec in GO]
    return [_once(TYPESCRIPT[0], install) / "node_modules" / ".bin", program("node").parent]


def npm(folder, *words):
    _run(program("npm"), *words, "--no-audit", "--no-fund", cwd=folder, env={"PATH": path_with_tools("node")})


def vite_project():
    """A folder with Vite installed in it, to be copied."""

    def install(folder):
        (folder / "package.json").write_text('{"name": "shop", "private": true, "type": "module"}\n')
        npm(folder, "install", "--save-dev", VITE)

    return _once(VITE, install)


def install_editable(project):
    """Give a Python project a `.venv` that has it and pytest."""
    _run(_UV, "venv", "-q", "--python", sys.executable, project / ".venv")
    _run(_UV, "pip", "install", "-q", "--python", project / ".venv", "-e", project, "pytest")


def acp_schema():
    """The official JSON Schema of ACP version 1."""

    def install(folder):
        _run(program("npm"), "pack", "--silent", ACP_SDK, cwd=folder, env={"PATH": path_with_tools("node")})
        with tarfile.open(next(folder.glob("*.tgz"))) as package:
            (folder / "schema.json").write_bytes(package.extractfile("package/schema/v1/schema.json").read())

    return _once(ACP_SDK, install) / "schema.json"


def chromium():
    """A browser for Playwright's `executable_path`."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "chromium.lock"):
        if not shutil.which("chromium") and os.geteuid() == 0 and shutil.which("apt-get"):
            _run("apt-get", "update", "-qq")
            _run("apt-get", "install", "-y", "-qq", "chromium", env={"DEBIAN_FRONTEND": "noninteractive"})
    if found := shutil.which("chromium"):
        return Path(found)

    def install(folder):
        download = (sys.executable, "-m", "playwright", "install", "--only-shell", "chromium")
        _run(*download, env={"PLAYWRIGHT_BROWSERS_PATH": str(folder)})

    return next(path for path in _once("chromium", install).rglob("*headless?shell") if path.is_file())


def gguf():
    """A small real chat model. It is published as safetensors, which Ollama converts."""

    def install(folder):
        from huggingface_hub import snapshot_download

        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            source = Path(scratch, "source")
            snapshot_download(SMALL_MODEL, local_dir=source, allow_patterns=["model.safetensors", "*.json"])
            _convert(source, Path(scratch)).rename(folder / "smol.gguf")

    return _once(SMALL_MODEL, install) / "smol.gguf"


def _convert(source, scratch):
    ollama = _conda("ollama[build=cpu*]") / "bin" / "ollama"
    port = free_port()
    env = {"HOME": str(scratch), "OLLAMA_MODELS": str(scratch / "models")}
    env |= {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
    (scratch / "Modelfile").write_text(f"FROM {source}\n")
    with subprocess.Popen(
        [ollama, "serve"], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while server.poll() is None and not is_listening(port):
                time.sleep(0.1)
            _run(ollama, "create", "smol", cwd=scratch, env=env)
        finally:
            server.terminate()
    # The original weights are a blob too, so size alone does not tell.
    return next(blob for blob in (scratch / "models/blobs").iterdir() if _starts_with(blob, b"GGUF"))


def _starts_with(path, magic):
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def free_port():
    """For a server that cannot be asked to choose its own."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def _conda(spec):
    async def solve_and_install(folder):
        import rattler

        records = await rattler.solve(
            ["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, folder, cache_dir=CACHE / "downloads", show_progress=False)

    def install(folder):
        with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop already
            thread.submit(asyncio.run, solve_and_install(folder)).result()

    return _once(spec, install)


def _once(spec, install):
    """The folder of a part, named for its specification so that a changed one is installed anew."""
    name = "".join(letter if letter.isalnum() or letter == "." else "-" for letter in spec).strip("-")
    folder = CACHE / "parts" / name
    if not (done := folder / ".installed").exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not done.exists():
                print(f"Installing {spec}", file=sys.stderr)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                install(folder)
                done.touch()
    return folder


def _run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=_ENVIRONMENT | (env or {}), capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}"


def _install(names):
    jobs = [(program, name) for name in names or CONDA_PACKAGES]
    if not names:
        jobs = [(chromium,), (gguf,), *jobs, (acp_schema,), *((python_tool, name) for name in PYTHON_TOOLS)]
        jobs += ((language_server, name) for name in LANGUAGE_SERVERS)
        jobs += ((conda_programs, spec) for spec in (*OTHER_VERSIONS, RUST))
        jobs.append((vite_project,))
    with ThreadPoolExecutor(3) as threads:
        for job in [threads.submit(*job) for job in jobs]:
            job.result()


if __name__ == "__main__":
    _install(sys.argv[1:])
