"""A real model: on llama.cpp's server in all three dialects, and embedded."""

import hashlib
import json
import subprocess
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from acp_server.errors import BatonError
from acp_server.messages import ModelRef, Reply, ToolCall, ToolResult
from acp_server.models.embedded.process import Embedded
from acp_server.models.request import ContextTooLong
from tests.models.asking import settings, user
from tests.support import parts
from tests.support.world import is_running, until, wait_until

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]
KEY, WINDOW = "a-key-for-llama", 8192
QUESTION = "What is the capital of France?"
SHORT = "max_output = 6\ncontext_window = 8192\n"
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def llama():
    port = parts.free_port()
    command = [parts.program("llama-server"), "-m", parts.gguf(), "--jinja", "--port", port, "--api-key", KEY]
    command += ["-c", WINDOW, "-t", 1, "-np", 2, "--kv-unified", "-n", 6, "--temp", 0]

    def is_ready():
        assert server.poll() is None, "llama-server exited"
        with suppress(OSError):
            return direct.open(f"http://127.0.0.1:{port}/health").status == 200
        return False

    with subprocess.Popen(map(str, command), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready, "llama-server", 120)
            yield {"BATON_BASE_URL": f"http://127.0.0.1:{port}", "BATON_API_KEY": KEY, "BATON_MODEL": "smol"}
        finally:
            server.kill()


async def turn_and_resume(launch):
    editor = await launch()
    session = await editor.new()
    first = await session.prompt(QUESTION)
    assert first.text.strip() and first.stop in ("end_turn", "max_tokens")
    await editor.quit()
    loaded = await (await launch()).load(session.id)
    assert first.text in loaded.text
    second = await loaded.prompt("And of Italy?")
    assert second.text.strip() and second.stop in ("end_turn", "max_tokens")
    assert second.of("usage_update")[-1]["used"] > first.of("usage_update")[-1]["used"]


async def test_a_turn_completes_and_resumes_after_a_restart(world, launch, llama, dialect):
    world.env |= llama | {"BATON_PROVIDER": dialect}
    world.configure(f"[providers.{dialect}]\n{SHORT}")
    await turn_and_resume(launch)


async def test_the_server_takes_an_untidy_history_and_its_refusals_are_understood(asker, llama, dialect):
    asker.use(dialect, **llama).settings = settings(f"[providers.{dialect}]\n{SHORT}")
    cut = Reply(calls=(ToolCall("functions.read_file:0", "read_file", '{"path": "a'),))
    result = ToolResult(cut.calls[0].id, "", failed=True)
    done = await asker.ask(user("Hi"), Reply(), user("Read a"), cut, result, user(QUESTION))
    assert done.reply.text and done.usage.input > 20 and done.usage.output
    with pytest.raises(ContextTooLong) as too_long:
        await asker.ask(user("word " * WINDOW))
    assert too_long.value.window == WINDOW
    with pytest.raises(BatonError) as refused:
        await asker.use(dialect, **llama | {"BATON_API_KEY": "wrong"}).ask()
    assert refused.value.kind == "auth"


@pytest.fixture
def hub():
    """Hugging Face as its client sees it, with the small model in one repository."""
    weights, fetched = parts.gguf().read_bytes(), []
    names = ("smol-Q8_0.gguf", "smol-Q4_K_M.gguf", "mmproj-Q4_K_M.gguf")
    listing = {"id": "small/Smol-GGUF", "siblings": [{"rfilename": n, "size": len(weights)} for n in names]}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = weights if "/resolve/" in self.path else json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("content-length", len(body))
            self.send_header("etag", hashlib.sha256(self.path.encode()).hexdigest())
            self.send_header("x-repo-commit", "a" * 40)
            self.end_headers()
            return body

        def do_GET(self):
            if "/resolve/" in self.path:
                fetched.append(self.path.rpartition("/")[2])
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", fetched
        server.shutdown()


async def test_the_embedded_model_is_downloaded_only_when_agreed_and_then_works(world, launch, hub):
    world.env["HF_ENDPOINT"], fetched = hub
    world.forget_model()
    world.configure(f"[providers.local]\n{SHORT}")
    words = ("setup", "--provider", "local", "--model", "small/Smol-GGUF")
    unasked = await world.arun(*words)
    assert unasked.returncode == 2 and "0.3 GB" in unasked.stderr and not fetched
    agreed = await world.arun(*words, "--yes")
    assert agreed.returncode == 0, agreed.stderr
    assert fetched == ["smol-Q4_K_M.gguf"]
    await turn_and_resume(launch)


async def test_the_embedded_server_needs_its_key():
    embedded = Embedded()
    try:
        endpoint = await embedded.serve(
            settings(f"[providers.local]\n{SHORT}"), ModelRef("local", str(parts.gguf()))
        )
        assert endpoint.host == "127.0.0.1"
        with pytest.raises(urllib.error.HTTPError, match="401"):
            direct.open(f"{endpoint.base_url}/chat/completions", b"{}")
    finally:
        await embedded.close()


async def test_the_embedded_server_dies_with_baton(world, launch):
    world.configure(f"[providers.local]\n{SHORT}")
    editor = await launch(env={"BATON_PROVIDER": "local", "BATON_MODEL": parts.gguf()})
    (await editor.new()).start(QUESTION)

    def server():
        listed = world.execute("ps", "-A", "-ww", "-o", "ppid=,pid=,args=").stdout.splitlines()
        rows = [line.split() for line in listed if "embedded/server.py" in line]
        return next((int(row[1]) for row in rows if int(row[0]) == editor.process.pid), None)

    pid = await until(server, "the embedded server")
    await editor.kill()
    await until(lambda: not is_running(pid), "the embedded server to exit")


@pytest.mark.parametrize(
    ("content", "words"),
    [(None, "No such file"), (b"<html>", "not a GGUF"), (b"GGUF" + bytes(99), "failed to load")],
)
async def test_a_bad_model_file_is_named(asker, tmp_path, content, words):
    path = Path(tmp_path, "model.gguf")
    if content:
        path.write_bytes(content)
    with pytest.raises(BatonError, match=words):
        await asker.ask(model=ModelRef("local", str(path)))
