"""Baton as users get it: built, installed outside the checkout with the newest dependencies, and run."""

import os
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support import parts

pytestmark = [pytest.mark.real, pytest.mark.timeout(600)]
CHECKOUT = Path(__file__).parents[2]
UV = CHECKOUT / "scripts/uv"
OLDEST, NEWEST = "python=3.11", "python=3.15"
INSTALLING = dict(os.environ)  # installers need the developer's own index, proxy and cache


def execute(*command, cwd, **variables):
    environment = INSTALLING | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def python(spec):
    return parts._conda(spec) / "bin/python"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The unpacked sdist, and the wheel that was built from it alone."""
    folder = tmp_path_factory.mktemp("built")
    execute(UV, "build", "--sdist", "--out-dir", folder, CHECKOUT, cwd=folder)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as sdist:
        sdist.extractall(folder, filter="data")
    (source,) = folder.glob("baton_acp-*/")
    execute(UV, "build", "--wheel", "--out-dir", folder, source, cwd=folder)
    return source, next(folder.glob("*.whl"))


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_sdist_has_all_that_git_has_and_the_wheel_all_that_runs(built):
    source, wheel = built
    listing = execute("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    assert files_in(source) - {"PKG-INFO"} == {
        name for name in listing.split("\0") if (CHECKOUT / name).is_file()
    }
    shipped = ("LICENSE", "doc/", "lua/", "plugin/")
    plugin = (name for name in files_in(source / "editors/nvim") if name.startswith(shipped))
    wanted = files_in(source / "acp_server") | {f"nvim/{name}" for name in plugin}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == {
            f"acp_server/{n}" for n in wanted
        }


def test_the_wheel_and_the_sdist_carry_the_licence(built):
    source, wheel = built
    licence = (CHECKOUT / "LICENSE").read_bytes()
    assert (source / "LICENSE").read_bytes() == licence
    assert "License-Expression: MIT\n" in (source / "PKG-INFO").read_text()
    with zipfile.ZipFile(wheel) as archive:
        (info,) = {name.partition("/")[0] for name in archive.namelist() if ".dist-info/" in name}
        assert b"License-Expression: MIT\n" in archive.read(f"{info}/METADATA")
        assert archive.read(f"{info}/licenses/LICENSE") == archive.read("acp_server/nvim/LICENSE") == licence


def with_uv(world, source, wheel, interpreter, links):
    places = {"UV_TOOL_DIR": world.folder / "tools", "UV_TOOL_BIN_DIR": links}
    execute(UV, "tool", "install", "--python", interpreter, wheel, cwd=world.user, **places)


def with_pipx(world, source, wheel, interpreter, links):
    clone = world.repository("baton")
    world.git("--work-tree", source, "add", "-A", cwd=clone)
    world.git("commit", "-q", "-m", "Release", cwd=clone)
    places = {
        "PIPX_HOME": world.folder / "tools",
        "PIPX_BIN_DIR": links,
        "PIPX_MAN_DIR": world.folder / "man",
    }
    command = ("pipx", "install", "--python", interpreter, f"git+{clone.as_uri()}")
    execute(UV, "tool", "run", *command, cwd=world.user, **places)


@pytest.mark.parametrize(("install", "version"), [(with_uv, NEWEST), (with_pipx, OLDEST)])
def test_it_installs_and_the_demo_and_the_neovim_plugin_work(world, built, install, version):
    links = world.user / ".local/bin"
    install(world, *built, python(version), links)
    world.forget_model()
    del world.env["BATON_HOME"]
    world.env["PATH"] = os.pathsep.join([str(links), str(parts.program("rg").parent), os.defpath])

    assert f"on Python {version.partition('=')[2]}." in world.execute("baton", "doctor").stdout
    demo = world.execute("baton", "demo")
    assert (demo.returncode, demo.stderr) == (0, "") and "restored workspace dir" in demo.stdout, demo
    assert "reviewer" in world.execute("baton", "roles").stdout

    assert world.execute("baton", "install", "nvim").returncode == 0
    script = world.write(
        world.folder / "check.lua",
        """local function client() return vim.lsp.get_clients({ name = "baton" })[1] end
        vim.cmd.edit("a.py")
        vim.cmd.Baton()
        vim.wait(30000, client)
        io.write(client() and client().server_info.name or "no server")
        vim.cmd("qa!")""",
    )
    nvim = world.execute(
        parts.program("nvim"), "--headless", "-c", f"autocmd VimEnter * ++nested luafile {script}"
    )
    assert nvim.stdout == "baton", nvim
