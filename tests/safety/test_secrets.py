"""Keys and secrets stay out of the model's context, errors, logs, exports and child processes."""

import os
import stat
import sys

import pytest

from tests.support import parts
from tests.support.acp import ALWAYS, REJECT
from tests.support.model import call, fail, stream_error
from tests.support.steps import edit, shell, turn, write


async def attempt(session):
    """A prompt that may fail."""
    prompt = [{"type": "text", "text": "Go."}]
    return str(await session.editor.request("session/prompt", sessionId=session.id, prompt=prompt))


async def traces(world, session):
    """All that was shown, logged, stored or can be exported."""
    export = await world.arun("sessions", "export", session.id)
    assert export.returncode == 0, export.stderr
    stored = [path.read_bytes() for path in world.home.rglob("*") if path.is_file()]
    return str([export.stdout, stored, session.editor.received, session.editor.stderr])


async def test_a_key_that_the_provider_echoes_goes_nowhere(launch, model, world):
    world.configure("[network]\nretries = 1\n")
    session = await (await launch(env={"BATON_LOG": "debug"})).new()
    echo = f"the header was Bearer {model.key}"
    for step in (fail(400, echo), fail(500, echo, {"retry-after": "0"}), stream_error(echo)):
        model.otherwise = step
        error = await attempt(session)
        assert "the header was" in error and model.key not in error
    assert model.key not in await traces(world, session)


async def test_an_address_with_a_password_is_refused_without_showing_it(launch, model, world):
    editor = await launch(env={"BATON_BASE_URL": model.url.replace("//", "//me:hunter2@")})
    error = str((await editor.request("session/new", cwd=str(world.root), mcpServers=[]))["error"])
    assert "password" in error and "hunter2" not in error


async def test_ripgrep_and_git_get_no_key(launch, model, world):
    seen = world.folder / "environments"
    for name in ("rg", "git"):
        real = world.execute("sh", "-c", f"command -v {name}").stdout.strip()
        script = f'#!/bin/sh\n{{ echo ran {name}; env; }} >> {seen}\nexec {real} "$@"\n'
        world.write(world.folder / "bin" / name, script).chmod(0o755)
    editor = await launch(env={"PATH": f"{world.folder}/bin:{parts.path_with_tools()}"})
    await turn(await editor.new(), call("grep", pattern="x"), shell("git status"), shell("touch a"))
    environments = seen.read_text()
    assert "ran rg" in environments and "ran git" in environments
    assert model.key not in environments


async def test_a_sandboxed_command_gets_no_token_of_the_users(launch, model, world):
    tokens = dict.fromkeys(("GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "STRIPE_KEY"), "hunter2")
    editor = await launch(env=tokens | {"TOKENIZERS_PARALLELISM": "kept"})
    assert await turn(await editor.new(mode="auto"), shell("env")) == 0
    assert "kept" in model.last.results[0] and "hunter2" not in model.last.text


async def test_the_sandbox_hides_the_other_profiles(launch, model, world):
    world.write(world.home / "profiles/work/credentials.json", '{"https://example.invalid": "hunter2"}')
    world.write("peek.py", f"print(open('{world.home}/profiles/work/credentials.json').read())\n")
    session = await (await launch("--profile", "play")).new(mode="auto")
    assert await turn(session, shell(f"{sys.executable} peek.py")) == 0
    assert "hunter2" not in model.last.text


async def test_a_failed_edit_does_not_quote_a_secret_filled_in_since(editor, model, world):
    session = await editor.new()
    await turn(session, write(".env", "DEBUG=1\nTOKEN=fill-me-in\n"))
    world.write(".env", "DEBUG=1\nTOKEN=hunter2\n")
    assert await turn(session, edit(".env", "DEBUG=1\nTOKEN=guess", "")) == 0
    assert "hunter2" not in model.last.text


@pytest.mark.parametrize("leave", ["grant", "role"])
async def test_leave_for_git_diff_is_no_leave_to_print_a_secret(leave, launch, model, world):
    world.write(".env", "TOKEN=old\n")
    world.write("a.txt", "a\n")
    world.commit()
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    if leave == "role":
        await session.prompt("/role reviewer")
    else:
        await turn(session, shell("git diff && mkdir b"))
    editor.answer = REJECT
    world.write(".env", "TOKEN=hunter2\n")
    assert await turn(session, shell("git diff --patience a.txt")) == 0
    await turn(session, shell("git diff"), shell("git diff --patience"))
    assert "hunter2" not in model.last.text


async def test_all_in_the_home_is_private_whatever_the_umask_and_the_homes_own_mode(launch, world):
    world.home.mkdir(mode=0o755)
    usual = os.umask(0)
    try:
        editor = await launch(env={"BATON_LOG": "debug"})
    finally:
        os.umask(usual)
    session = await editor.new()
    world.write(".baton/config.toml", "")
    await session.prompt("/trust")
    await turn(session, shell("seq 20000; touch a"), call("remember", file="USER.md", add="Likes tea"))
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in world.home.iterdir()}
    assert {"state.db-wal", "checkpoints", "output", "logs", "USER.md", "trusted.json"} <= modes.keys()
    assert not {name for name, mode in modes.items() if mode & 0o077}
