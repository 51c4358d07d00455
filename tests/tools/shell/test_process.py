import asyncio
import os
import subprocess
import sys
import tracemalloc

import pytest

from acp_server.errors import BatonError
from acp_server.tools.shell import output, process


@pytest.fixture
def run(root, children):
    def start(command, timeout=None, shown=lambda text: None, spill=root / "spills/out"):
        return process.run(
            children, process.shell_argv(command), str(root), os.environ, timeout, shown, spill
        )

    return start


async def until(holds):
    async with asyncio.timeout(30):
        while not holds():
            await asyncio.sleep(0.01)


def alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


async def test_output_and_exit_code(run, root):
    ran = await run("pwd; echo err >&2; cat; printf 'caf\\xc3'; sleep 0.02; printf '\\xa9 \\xff'; exit 3")
    assert ran == process.Ran(3, f"{root}\nerr\ncafé \ufffd", timed_out=False, cut=False)
    assert not (root / "spills").exists()
    assert (await run("kill -9 $$")).code == 137


async def test_output_is_shown_while_the_command_runs(run, root):
    shown = []
    script = "printf 'one \\xc3'; until [ -e go ]; do sleep 0.01; done; printf '\\xa9 two'"
    running = asyncio.create_task(run(script, shown=shown.append))
    await until(lambda: shown)
    (root / "go").touch()
    await running
    assert shown == ["one ", "é two"]


async def test_glimpses_are_few_and_small(run, monkeypatch):
    monkeypatch.setattr(output, "GLIMPSE_SECONDS", 1000)
    shown = []
    await run("seq 200000", shown=shown.append)
    assert len(shown) == 2
    assert max(map(len, shown)) <= 4096
    assert shown[-1].endswith("\n200000\n")


async def test_long_output_keeps_both_ends_and_is_saved(run, root):
    ran, spill = await run("seq 100000"), root / "spills/out"
    assert ran.cut and len(ran.output) < 31_000
    assert ran.output.startswith("1\n2\n") and ran.output.endswith("\n100000\n") and str(spill) in ran.output
    assert spill.read_text().split() == [str(number) for number in range(1, 100_001)]
    assert (spill.stat().st_mode & 0o777, spill.parent.stat().st_mode & 0o777) == (0o600, 0o700)


async def test_a_flood_costs_flat_memory_and_bounded_disk(run, root, monkeypatch):
    monkeypatch.setattr(output, "MAX_SPILL_BYTES", 100_000)
    tracemalloc.start()
    ran = await run("head -c 200000000 /dev/zero")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
    assert (root / "spills/out").stat().st_size == 100_000
    assert "the first 100,000 bytes are in" in ran.output


async def test_output_that_cannot_be_saved_says_so(run, root):
    (root / "file").touch()
    ran = await run("seq 100000", spill=root / "file/out")
    assert ran.code == 0 and "could not be saved" in ran.output


FAMILY = "(sleep 600 & echo $! >> pids; wait) & set -m; sleep 600 & echo $! >> pids; echo ready; wait"


async def family(root):
    await until(lambda: (root / "pids").exists() and len((root / "pids").read_text().split()) == 2)
    return (root / "pids").read_text().split()


async def test_a_timeout_ends_grandchildren_and_keeps_the_output(run, root):
    assert await run(FAMILY, timeout=2) == process.Ran(None, "ready\n", timed_out=True, cut=False)
    pids = await family(root)
    await until(lambda: not any(map(alive, pids)))


async def test_cancelling_ends_grandchildren(run, root):
    running = asyncio.create_task(run(FAMILY))
    pids = await family(root)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await until(lambda: not any(map(alive, pids)))


async def test_a_background_child_lives_until_the_end(run, root, children):
    ran = await run("(until [ -e go ]; do sleep 0.01; done; seq 99999 && touch wrote; sleep 600) & echo $!")
    (root / "go").touch()
    await until((root / "wrote").exists)
    assert alive(ran.output.strip())
    await children.close()
    await until(lambda: not alive(ran.output.strip()))


async def test_commands_do_not_outlive_a_killed_baton(root):
    code = f"""import asyncio, os, pathlib
from acp_server.tools.shell.process import Children, run, shell_argv
shown = lambda text: print(text, flush=True)
asyncio.run(run(Children(), shell_argv({FAMILY!r}), {str(root)!r}, os.environ, None, shown, pathlib.Path("out")))"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as baton:
        baton.stdout.readline()
        pids = await family(root)
        baton.kill()
    await until(lambda: not any(map(alive, pids)))


async def test_a_logged_command_is_readable_as_it_runs_and_ends_when_cancelled(root, children):
    log = root / "logs/one"
    running = asyncio.create_task(
        process.run_logged(children, process.shell_argv(FAMILY), str(root), os.environ, log)
    )
    await asyncio.sleep(0)
    assert log.stat().st_mode & 0o777 == 0o600
    await until(lambda: log.read_text() == "ready\n")
    pids = await family(root)
    running.cancel()
    await until(lambda: not any(map(alive, pids)))


async def test_a_full_log_starts_over(root, children, monkeypatch):
    monkeypatch.setattr(process, "MAX_LOG_BYTES", 100_000)
    argv, log = process.shell_argv("seq 200000; exit 3"), root / "log"
    assert await process.run_logged(children, argv, str(root), os.environ, log) == 3
    assert log.stat().st_size <= 100_000
    assert log.read_text().startswith("[The log was full") and log.read_text().endswith("200000\n")


async def test_a_command_that_cannot_start_names_the_cause(run, root):
    with pytest.raises(BatonError, match="null byte"):
        await run("a\0b")
    root.rmdir()
    with pytest.raises(BatonError, match="No such file"):
        await run("true")
