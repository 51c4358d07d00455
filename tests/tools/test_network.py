"""web_fetch and auto mode, against servers that the tests start."""

import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.acp import ALLOW, ALWAYS, REJECT, with_prelude
from tests.support.model import call


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        status, headers, body = self.server.pages[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    servers = []

    def start(pages):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), Site))
        server.pages, server.visits, server.url = pages, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


async def test_each_host_is_approved_redirects_included(launch, model, site):
    other = site({"/": (200, {}, b"elsewhere")})
    page = b"<meta charset=windows-1252><script>x()</script><h1>Caf\xe9</h1><p>See <a href='/b'>this</a>"
    home = site(
        {
            "/old": (301, {"Location": "/new"}, b""),
            "/new": (200, {"Content-Type": "text/html"}, page),
            "/away": (302, {"Location": f"{other.url}/"}, b""),
        }
    )
    answers = iter([ALWAYS, REJECT])
    editor = await launch(answer=lambda _: next(answers))
    urls = (f"{home.url}/old", f"{home.url}/away", f"{other.url}/", "file:///etc/hostname")
    model.script(*(call("web_fetch", url=url) for url in urls), "Done.")
    await (await editor.new(mode="auto")).prompt("Read.")
    shown, redirected, rejected, bad = model.last.all_results
    assert shown == "# Café\n\nSee [this](/b)" and other.url in redirected
    assert "rejected" in rejected and "Bad URL" in bad and other.visits == [] and len(editor.questions) == 2


async def test_pages_that_are_too_large_binary_or_endless_are_refused(editor, model, site):
    pages = {
        "/big": (200, {}, b"x" * 6_000_000),
        "/zip": (200, {}, b"PK\0\0"),
        "/loop": (302, {"Location": "/loop"}, b""),
    }
    url = site(pages).url
    model.script(*(call("web_fetch", url=url + path) for path in pages), "Done.")
    await (await editor.new()).prompt("Read.")
    big, binary, endless = model.last.all_results
    assert "too large" in big and "not text" in binary and "redirects more than" in endless


async def test_auto_mode_confines_commands_and_asks_to_leave(launch, model, world, site):
    listener, outside = site({"/": (200, {}, b"hello")}), world.folder / "outside.txt"
    world.write("visit.py", f"import urllib.request\nurllib.request.urlopen('{listener.url}/')\n")
    world.write("peek.py", "import os\nprint(sorted(os.listdir(os.environ['BATON_HOME'])))\n")
    editor = await launch(answer=ALLOW)
    session = await editor.new(mode="auto")
    commands = (
        "echo in > inside.txt",
        f"echo out > {outside}",
        f"{sys.executable} visit.py",
        f"{sys.executable} peek.py",
    )
    model.script(*(call("shell", command=command) for command in commands), "Done.")
    await session.prompt("Try.")
    assert world.read("inside.txt") == "in\n" and not outside.exists() and not listener.visits
    assert "state.db" not in model.last.results[0] and not editor.questions
    model.script(call("shell", command=commands[2], unsandboxed=True), "Done.")
    await session.prompt("Leave it.")
    assert listener.visits == ["/"] and "outside the sandbox" in str(editor.questions[0].call)


async def test_auto_mode_asks_where_there_is_no_sandbox(launch, model, world):
    no_bubblewrap = (
        "import acp_server.workspace.draft.namespace as linux\nlinux.SYSTEM_PATH = '/no/such/folder'"
    )
    editor = await launch(answer=REJECT, command=with_prelude(no_bubblewrap))
    model.script(call("shell", command="touch a"), "Done.")
    await (await editor.new(mode="auto")).prompt("Try.")
    assert len(editor.questions) == 1 and not world.exists("a")
