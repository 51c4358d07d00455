"""Has the real Hermes write a store, talking to the scripted model: through its editor server and its CLI."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from tests.support import parts
from tests.support.model import ScriptedModel, call, say, usage
from tests.support.world import World

WINDOW = 100_000
SUMMARY = "The user and I went through the early questions."


def question(label, number):
    return f"{label} question {number}"


def write_store(folder):
    """The world in which Hermes ran. Two sessions were compacted twice: as a `chain`, and `in place`."""
    with ScriptedModel() as model:
        model.check, model.aside_otherwise = False, SUMMARY
        world = World(folder, model)
        world.forget_model()
        # Hermes looks up model catalogues and updates. The scripted server, as its proxy, refuses that.
        world.env |= {"HTTP_PROXY": model.origin, "HTTPS_PROXY": model.origin, "NO_PROXY": "127.0.0.1"}
        world.write("notes.txt", "the tide turns at noon\n")
        with _editor_server(world) as ask:
            for label, in_place in (("chain", False), ("in place", True)):
                _configure(world, in_place)
                _long_session(world, ask, label)
        model.script(call("read_file", path=str(world.path("notes.txt"))), "潮は正午に変わります")
        _hermes(world, "chat", "-Q", "-q", "When does the tide turn?")
    model.verify()
    return world


def _hermes(world, *words):
    done = world.execute(parts.python_tool("hermes-agent") / "hermes", *words)
    assert done.returncode == 0, done.stdout + done.stderr


def _configure(world, in_place):
    model = {
        "default": "scripted",
        "provider": "custom",
        "base_url": world.model.url,
        "api_key": world.model.key,
    }
    settings = {
        "model": model | {"context_length": WINDOW},
        "compression": {"in_place": in_place, "protect_last_n": 2, "target_ratio": 0.1},
        "memory": {"nudge_interval": 0},  # or a review in the background takes the scripted replies
        "skills": {"creation_nudge_interval": 0},
        "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    }
    world.write(world.user / ".hermes/config.yaml", json.dumps(settings))


def _long_session(world, ask, label):
    """Hermes compacts when a reply with a tool call reports a nearly full context."""
    session = ask("session/new", cwd=str(world.root), mcpServers=[])["sessionId"]
    for number in range(12):
        if number in (5, 10):
            reading = call("read_file", path=str(world.path("notes.txt")), limit=number)
            world.model.script(reading + usage(WINDOW - 5000, 10))
        world.model.script(say(f"{label} answer {number}. " + "word " * 2500) + usage(1000, 10))
        ask("session/prompt", sessionId=session, prompt=[{"type": "text", "text": question(label, number)}])


@contextmanager
def _editor_server(world):
    _configure(world, True)
    program, numbers = parts.python_tool("hermes-agent") / "hermes-acp", itertools.count()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([program], env=world.environment(), cwd=world.root, text=True, **pipes) as server:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            return next(m for m in map(json.loads, server.stdout) if "method" not in m)["result"]

        try:
            ask("initialize", protocolVersion=1, clientCapabilities={})
            yield ask
        finally:
            server.kill()
