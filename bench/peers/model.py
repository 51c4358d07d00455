"""A model on loopback that plays one script to any agent, in that agent's dialect and with its own tools."""

import itertools
import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tests.support import model_streams
from tests.support.model import call, say
from tests.support.model_requests import Request

_DIALECTS = {
    "completions": "openai",
    "messages": "anthropic",
    "responses": "responses",
    "streamGenerateContent": "gemini",
}
# The agents' words for the same tools and arguments.
_SYNONYMS = {
    "run": {"shell", "Bash", "bash", "exec_command", "run_shell_command"},
    "read": {"read_file", "Read", "read"},
    "edit": {"edit_file", "Edit", "edit", "replace"},
    "command": {"command", "cmd"},
    "file": {"path", "file_path", "filePath"},
    "before": {"old_text", "old_string", "oldString"},
    "after": {"new_text", "new_string", "newString"},
}


@dataclass
class Use:
    """A tool call, in the keys of `_SYNONYMS`."""

    tool: str
    arguments: dict[str, str]
    expected: str = ""  # in the next request, if the call really ran


@dataclass
class Exchange:
    request: Request
    replied_at: float


def tool_schemas(request: Request) -> dict[str, Any]:
    entries = request.body.get("tools") or ()
    tools = (
        one.get("function", one) for entry in entries for one in entry.get("functionDeclarations", [entry])
    )
    return {
        tool.get("name"): tool.get("input_schema")
        or tool.get("parametersJsonSchema")
        or tool.get("parameters")
        for tool in tools
    }


def offers(request: Request, tool: str) -> bool:
    return not _SYNONYMS[tool].isdisjoint(tool_schemas(request))


def _translated(use: Use, request: Request) -> tuple[str, dict[str, str]]:
    schemas = tool_schemas(request)
    name = min(_SYNONYMS[use.tool] & schemas.keys())
    names = schemas[name]["properties"].keys()
    given = {min(_SYNONYMS[word] & names): value for word, value in use.arguments.items()}
    # Some tools also demand a description of the call.
    return name, dict.fromkeys(schemas[name].get("required", ()), "The next step") | given


def _gemini_body(reply: str | Use, request: Request) -> bytes:
    if isinstance(reply, str):
        part: dict[str, Any] = {"text": reply}
    else:
        name, arguments = _translated(reply, request)
        part = {"functionCall": {"name": name, "args": arguments}}
    chunk = {
        "candidates": [{"finishReason": "STOP", "content": {"parts": [part], "role": "model"}}],
        "usageMetadata": {"promptTokenCount": len(request.data) // 4, "candidatesTokenCount": 10},
    }
    return f"data: {json.dumps(chunk)}\n\n".encode()


class PacedModel(ThreadingHTTPServer):
    """Requests that offer tools take the script's next reply. Others, such as for a title, are asides."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.script: deque[str | Use] = deque()
        self.thinking_seconds = 0.0
        self.exchanges: list[Exchange] = []
        self.asides: list[Request] = []
        self._numbers = itertools.count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def answer(self, request: Request) -> tuple[str, bytes]:
        """The content type and the body."""
        scripted = bool(request.body.get("tools") and self.script)
        reply = self.script.popleft() if scripted else "Routine work"
        if request.dialect == "gemini":
            kind, body = "text/event-stream", _gemini_body(reply, request)
        else:
            if isinstance(reply, str):
                step = say(reply)
            else:
                name, arguments = _translated(reply, request)
                step = call(name, **arguments)
            (_, (_, headers)), *chunks = model_streams.encode(request, step.parts, self.origin, self._numbers)
            kind, body = headers["content-type"], b"".join(data for _, data in chunks)
        if scripted:
            time.sleep(self.thinking_seconds)
            self.exchanges.append(Exchange(request, time.perf_counter()))
        else:
            self.asides.append(request)
        return kind, body


class _Handler(BaseHTTPRequestHandler):
    server: PacedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the agent has left
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers["content-length"]))
        ending = self.path.partition("?")[0].replace(":", "/").rpartition("/")[2]
        if ending not in _DIALECTS:
            return self.send_error(404)
        kind, body = self.server.answer(Request(_DIALECTS[ending], self.path, self.headers, data))
        head = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n"
        self.wfile.write(head.encode() + body)
        return None

    def do_GET(self) -> None:
        self.send_error(404)
