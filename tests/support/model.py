"""A scripted model server on loopback, speaking Chat Completions, Anthropic Messages and Responses.

A step is one reply. Steps add up, and each request takes the next one:

    gate = Gate()
    model.script(
        think("Look first.") + call("read_file", path="a.py") + call("grep", pattern="x"),
        say("Half") + gate + say(" and the rest."),      # held until gate.open()
        fail(429, "slow down", {"retry-after": "1"}),
        lambda request: say(request.results[0]),
    )

Requests without tools (titles, summaries) are *asides*, with a script and a record of their own.
A request that a real provider would refuse, or that no step answers, gets a 400 and fails `verify`.
"""

import itertools
import json
import re
import socket
import sys
import threading
import time
from collections import defaultdict, deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import model_streams
from tests.support.model_requests import Invalid, Request

NAME = "scripted"
TITLE = "A scripted session title"
PROBE = "check_connection"  # `setup` and `doctor` offer this tool; their requests count as asides
_DIALECTS = {
    "chat/completions": "openai",
    "messages": "anthropic",
    "responses": "responses",
    ":streamRawPredict": "anthropic",
}


class Step:
    def __init__(self, *parts):
        self.parts = parts

    def __add__(self, other):
        return Step(*self.parts, *other.parts)


class Gate(Step):
    """Holds the reply at this point until `open`. `reached` says that it has come this far."""

    def __init__(self):
        super().__init__(("gate", self))
        self.reached = False
        self._opened = threading.Event()

    def open(self):
        self._opened.set()


def say(*chunks, pause=0):
    """Text, a chunk an event, with `pause` seconds after each."""
    wait = [("pause", pause)] if pause else []
    return Step(*(part for chunk in chunks for part in [("text", chunk), *wait]))


def think(*chunks):
    """Reasoning. Anthropic and Responses sign it, and refuse it later if a byte has changed."""
    return Step(*(("thought", chunk) for chunk in chunks))


def call(name, verbatim=None, /, **arguments):
    """A tool call. `verbatim` is sent in place of the arguments' JSON, so it may be broken."""
    return Step(("call", (name, json.dumps(arguments) if verbatim is None else verbatim)))


def stop(reason):
    """End the reply for `output_limit` or `refusal`."""
    return Step(("stop", reason))


def usage(input, output):
    """Report these token counts, not an estimate from the request's size."""
    return Step(("usage", (input, output)))


def stall():
    """Send nothing more, and keep the connection open."""
    return Gate()


def drop():
    """Cut the connection here."""
    return Step(("drop", None))


def stream_error(message):
    """End a 200 stream with the dialect's error event."""
    return Step(("error", message))


def raw(*chunks, status=200, headers=None):
    """Exactly these bytes (or this text) as the body. Gates and `drop` may be added."""
    head = ("head", (status, {"content-type": "text/event-stream"} | (headers or {})))
    return Step(head, *(("bytes", c.encode() if isinstance(c, str) else c) for c in chunks))


def fail(status, message="scripted failure", headers=None):
    """An HTTP error with a body that all three dialects' clients understand."""
    kind = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
    body = {"type": "error", "error": {"type": kind.get(status, "api_error"), "message": message}}
    return _json(body, status, headers)


def _json(body, status=200, headers=None):
    return raw(
        json.dumps(body), status=status, headers={"content-type": "application/json"} | (headers or {})
    )


class ScriptedModel:
    """Use it in a `with` block. `key=None` accepts any key; `check=False` accepts any conversation."""

    def __init__(self, key="scripted-secret-key", check=True):
        self.key, self.check = key, check
        self.names = [NAME]  # what GET /models lists
        self.listing = None  # its whole answer, where that has another form
        self.pages = {}  # JSON for other GETs, by path
        self.requests, self.asides, self.problems = [], [], []
        self.otherwise = None  # the step for a request that finds its script empty
        self.aside_otherwise = say(TITLE)
        self.probe = lambda request: "Ready." if request.all_results else call(PROBE, word="ready")
        self._script, self._aside_script = defaultdict(deque), defaultdict(deque)
        self._lock, self._numbers = threading.Lock(), itertools.count(1)
        self._server = _Server(self)
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """From now on the provider is dead: open connections are cut and new ones refused."""
        self._server.close()

    def script(self, *steps, marker=""):
        """Queue replies: steps, plain text, or functions from the request to either.

        With a `marker` they answer only conversations whose user said it; the one said last wins.
        """
        with self._lock:
            self._script[marker].extend(steps)

    def aside(self, *steps, marker=""):
        """Queue replies for requests without tools. A `marker` may be anywhere in the request."""
        with self._lock:
            self._aside_script[marker].extend(steps)

    @property
    def last(self):
        return self.requests[-1]

    def environment(self, dialect="openai"):
        """The variables that point Baton here."""
        return {
            "BATON_PROVIDER": dialect,
            "BATON_MODEL": NAME,
            "BATON_BASE_URL": self.url,
            "BATON_API_KEY": self.key or "any-key",
        }

    def verify(self):
        assert not self.problems, "The model server refused requests:\n" + "\n".join(self.problems)

    def _answer(self, request):
        probe = PROBE in request.tools
        (self.requests if request.tools and not probe else self.asides).append(request)
        if self.key and request.key != self.key:
            return fail(401, "Incorrect API key provided")
        if self.check:
            request.check(self.origin)
        step = self.probe if probe else self._next(request)
        if step is None:
            raise Invalid(f"no step is scripted for request {len(self.requests)}: {request.messages[-1]}")
        step = step(request) if callable(step) else step
        return say(step) if isinstance(step, str) else step

    def _next(self, request):
        script = self._script if request.tools else self._aside_script
        with self._lock:
            markers = [marker for marker, steps in script.items() if marker and steps]
            said = "" if not markers else "\n".join(request.prompts) if request.tools else request.text
            steps = script[max((m for m in markers if m in said), key=said.rfind, default="")]
            if steps:
                return steps.popleft()
        return self.otherwise if request.tools else self.aside_otherwise


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model, self.connections, self.closed = model, set(), threading.Event()

    def close(self):
        if not self.closed.is_set():
            self.closed.set()
            self.shutdown()
            self.server_close()
            for connection in list(self.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        # A client that hangs up has cancelled; anything else is a fault in a script.
        if not isinstance(error := sys.exception(), OSError):
            self.model.problems.append(f"the script failed: {error!r}")
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, *_):
        pass

    def do_GET(self):
        model = self.server.model
        if self.path in model.pages:
            self._play(_json(model.pages[self.path]))
        elif not self.path.partition("?")[0].endswith("/v1/models"):
            self._play(fail(404, "no such path"))
        elif model.key and Request("", self.path, self.headers, b"{}").key != model.key:
            self._play(fail(401, "Incorrect API key provided"))
        else:
            self._play(
                _json(model.listing or {"object": "list", "data": [{"id": name} for name in model.names]})
            )

    def do_POST(self):
        model, size = self.server.model, int(self.headers.get("content-length", 0))
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionResetError
        route = self.path.partition("?")[0].partition("/v1/")[2]
        route = re.sub(
            r"^projects/.+/(endpoints/openapi/|publishers/anthropic/models/[^:]+)", "", route
        )  # Vertex AI
        dialect = _DIALECTS.get(route)
        if dialect is None:
            return self._play(fail(404, "no such path"))
        try:
            request = Request(dialect, self.path, self.headers, data)
            step = model._answer(request)
        except Invalid as error:
            model.problems.append(f"{dialect}: {error}")
            return self._play(fail(400, str(error)))
        if any(kind == "head" for kind, _ in step.parts):
            return self._play(step)
        parts = model_streams.encode(request, step.parts, model.origin, model._numbers)
        return self._play(Step(*parts))

    def _play(self, step):
        """Bytes between two waits go out in one write, so that the server costs a benchmark little."""
        unsent = []
        for kind, value in step.parts:
            if kind == "head":
                status, headers = value
                lines = "".join(f"{name}: {text}\r\n" for name, text in headers.items())
                unsent.append(
                    f"HTTP/1.1 {status} Scripted\r\n{lines}transfer-encoding: chunked\r\n\r\n".encode()
                )
            elif kind == "bytes":
                unsent.append(b"%x\r\n%b\r\n" % (len(value), value) if value else b"")
            else:
                self.wfile.write(b"".join(unsent))
                unsent.clear()
                self._wait(kind, value)
        self.wfile.write(b"".join(unsent) + b"0\r\n\r\n")

    def _wait(self, kind, value):
        if kind == "drop":
            raise ConnectionAbortedError
        if kind == "pause":
            return time.sleep(value)
        value.reached = True
        while not value._opened.wait(0.2):
            if self.server.closed.is_set():
                raise ConnectionAbortedError
        return None
