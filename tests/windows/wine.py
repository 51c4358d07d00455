"""Python for Windows under Wine, with Baton's dependencies, bash and ripgrep, in the development cache."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from tests.support import parts

CHECKOUT = Path(__file__).parents[2]
CONDA_PACKAGES = ("python=3.11", "m2-bash")
RIPGREP = "@vscode/ripgrep-win32-x64@1.18.0"  # the build that VS Code ships
TEST_PACKAGES = (
    "agent-client-protocol",
    "distlib",
    "hypothesis",
    "jsonschema",
    "pytest",
    "pytest-asyncio",
    "pytest-timeout",
)
_DEBIAN_PACKAGES = {"wine": ("wine", "wine64"), "x86_64-w64-mingw32-ld": ("binutils-mingw-w64-x86-64",)}
_PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
_QUIET = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="}


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@contextmanager
def windows():
    """A function that runs Python for Windows in the checkout and gives its exit code. One at a time."""
    _system_program("wine")
    python, prefix = _python(), _prefix()
    parts.acp_schema()
    programs = (
        python,
        python / "Library/bin",
        python / "Library/cmd",
        _ripgrep(),
    )
    with FileLock(f"{prefix}.lock"), tempfile.TemporaryDirectory(prefix="baton-wine-") as scratch:
        environment = _QUIET | {
            "PATH": os.environ["PATH"],
            "HOME": os.environ["HOME"],
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEPATH": ";".join(map(windows_path, programs)),
            "BATON_DEV_CACHE": windows_path(parts.CACHE),
        }
        # On drive Z, which is the host's root, the host's git finds the same files.
        for name in ("TEMP", "TMP"):
            value = ("/v", name, "/d", windows_path(scratch), "/f")
            parts._run("wine", "reg", "add", r"HKCU\Environment", *value, env=environment)

        def run(*words):
            command = ["wine", python / "python.exe", *words]
            with subprocess.Popen(command, cwd=CHECKOUT, env=environment, **_PIPES) as process:
                process.stdin.close()
                while data := process.stdout.read1():
                    sys.stdout.buffer.write(data)
                    sys.stdout.flush()
            return process.returncode

        try:
            assert run("-m", "tests.windows.launchers") == 0
            yield run
        finally:
            subprocess.run(["wineserver", "--kill"], env=environment)


def _python():
    """The folder of python.exe. It imports Baton from this checkout."""

    async def solve_and_install(folder):
        import rattler

        records = await rattler.solve(["conda-forge"], CONDA_PACKAGES, platforms=["win-64", "noarch"])
        downloads, platform = parts.CACHE / "downloads", rattler.Platform("win-64")
        await rattler.install(records, folder, cache_dir=downloads, platform=platform, show_progress=False)

    digest = hashlib.sha256(repr((CHECKOUT, CONDA_PACKAGES)).encode()).hexdigest()[:8]
    folder = parts._once(f"windows {digest}", lambda folder: asyncio.run(solve_and_install(folder)))
    packages = folder / "Lib/site-packages"
    target = ("--target", packages, "--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11")
    wanted = ("--constraints", "constraints.txt", "--requirements", "pyproject.toml", *TEST_PACKAGES)
    parts._run("scripts/uv", "pip", "install", "--quiet", *target, *wanted, cwd=CHECKOUT)
    (packages / "baton.pth").write_text(windows_path(CHECKOUT))
    return folder


def _ripgrep():
    def install(folder):
        path = parts.path_with_tools("node")
        parts._run(parts.program("npm"), "pack", "--silent", RIPGREP, cwd=folder, env={"PATH": path})
        with tarfile.open(next(folder.glob("*.tgz"))) as package:
            (folder / "rg.exe").write_bytes(package.extractfile("package/bin/rg.exe").read())

    return parts._once(RIPGREP, install)


def _prefix():
    def install(folder):
        parts._run("wine", "wineboot", "--init", env=_QUIET | {"WINEPREFIX": str(folder)})
        # Programs written in Rust take random bytes from a library that Wine 8 lacks.
        if not (library := folder / "drive_c/windows/system32/bcryptprimitives.dll").exists():
            (exports := folder / "exports.def").write_text(
                "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
            )
            parts._run(
                _system_program("x86_64-w64-mingw32-ld"), "--shared", "--entry=0", "-o", library, exports
            )

    return parts._once("wine", install)


def _system_program(name):
    packages = _DEBIAN_PACKAGES[name]
    if not shutil.which(name) and os.geteuid() == 0 and shutil.which("apt-get"):
        parts._run("apt-get", "update", "-qq")
        install = ("apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages)
        parts._run(*install, env={"DEBIAN_FRONTEND": "noninteractive"})
    assert shutil.which(name), f"{name} is missing: install {' and '.join(packages)}"
    return name
