"""The sandbox as a session meets it: servers, the network, git, logs and what the model is told."""

import re
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from tests.support.acp import ALLOW, ALWAYS, REJECT
from tests.support.steps import read, shell, turn
from tests.support.world import until

VISIT = (
    "import sys, urllib.request as u\nprint(u.build_opener(u.ProxyHandler({})).open(sys.argv[1]).read())\n"
)


@pytest.fixture
def address():
    class Greeter(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"from outside")

    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.parametrize("mode", ["auto", "draft"])
async def test_a_server_is_reached_by_its_session_alone_and_the_network_asks(
    mode, launch, model, world, address
):
    world.write("visit.py", VISIT)
    world.write("page", "from inside")
    editor = await launch(answer=ALWAYS)
    session, other = await editor.new(mode=mode), await editor.new(mode=mode)
    port = address.rstrip("/").rpartition(":")[2]
    serve, visit = (
        f"{sys.executable} -m http.server -b 127.0.0.1 {port}",
        f"{sys.executable} visit.py {address}page",
    )
    steps = (
        shell(serve, background=True),
        read("page"),
        shell(f"until {visit} 2>/dev/null; do sleep .05; done"),
    )
    assert await turn(session, *steps) == 0 and "from inside" in model.last.results[0]
    await turn(other, shell(visit))
    assert "refused" in model.last.results[0] and "network=true" in model.last.results[0]

    plain = f"python3 visit.py {address}"
    assert await turn(other, shell(plain, network=True), shell(plain, network=True)) == 1
    assert "from outside" in model.last.results[0] and "with the network" in str(editor.questions[0].call)
    editor.answer = ALLOW
    assert await turn(other, shell(f"touch {world.folder}/out", network=True)) == 1
    assert not (world.folder / "out").exists() and "$TMPDIR" in model.last.results[0]


async def test_the_note_comes_only_when_the_sandbox_is_the_cause_and_logs_can_be_read(launch, model, world):
    world.write(".env", "A=1\n")
    world.write("list.sh", f"ls {world.home}\n")
    world.write("peek.sh", "cat .env\n")
    session = await (await launch(answer=REJECT)).new(mode="auto")
    await turn(session, shell("echo 1 failed; exit 1") + shell("sh peek.sh") + shell("seq 20000"))
    failed, hidden, cut = model.last.results
    assert failed == "1 failed\n[Exit code 1]" and "hides or freezes .env" in hidden
    await turn(session, shell(f"grep -c . {re.search(r'/[^ ]+[.]log', cut)[0]}; sh list.sh"))
    assert model.last.results[0].split() == ["20000", "output"]


async def test_committing_can_be_granted_while_git_runs_nothing_of_the_projects(launch, model, world):
    world.write("a", "1\n")
    world.commit()
    editor = await launch(answer=ALWAYS)
    session = await editor.new(mode="auto")
    line = "git add -A && git commit --allow-empty -m more"
    assert await turn(session, shell(line)) == 0 and "unsandboxed=true" in model.last.results[0]
    commit = shell(line, unsandboxed=True)
    assert await turn(session, commit, commit) == 1
    editor.answer = REJECT
    world.write(".git/hooks/pre-commit", "make test\n")
    assert await turn(session, commit) == 1
    world.path(".git/hooks/pre-commit").unlink()
    world.git("init", "-q", "inner")
    assert await turn(session, commit) == 1


async def test_a_workdir_is_used_shown_and_judged(launch, model, world):
    for name in ("build/kept", "sub/build/gone"):
        world.write(name, "")
    editor = await launch(answer=ALWAYS)
    session = await editor.new()
    assert await turn(session, shell("rm -r build", workdir="sub"), shell("ls", workdir="sub")) == 1
    assert "in sub" in str(editor.questions[0].call) and not world.exists("sub/build")
    editor.answer = REJECT
    steps = shell("rm -r build"), shell("ls", workdir=".."), shell("ls", workdir="none")
    assert await turn(session, *steps) == 2
    assert world.exists("build/kept") and "not a folder" in model.last.results[0]


async def test_a_background_command_cannot_lead_a_read_out_of_the_root(launch, model, world):
    (world.folder / "out").mkdir()
    (world.folder / "out/file").write_text("private")
    world.write("real/file", "public")
    world.path("way").symlink_to(world.folder / "out")
    swap = "import ctypes\nopen('began', 'w')\nwhile 1: ctypes.CDLL(None).renameat2(-100, b'real', -100, b'way', 2)"
    world.write("swap.py", swap)
    session = await (await launch(answer=REJECT)).new(mode="auto")
    await turn(session, shell(f"{sys.executable} swap.py", background=True))
    await until(lambda: world.exists("began"))
    await turn(session, *(read("real/file", offset=0, limit=n + 1) for n in range(20)))
    assert not any("private" in result for result in model.last.all_results)
