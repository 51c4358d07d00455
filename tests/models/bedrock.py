"""A stand-in for Bedrock's two endpoints. botocore's own model of the API checks each request and each frame."""

import base64
import json
import re
import struct
import threading
import zlib
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

from botocore.eventstream import EventStreamBuffer
from botocore.session import Session
from botocore.validate import ParamValidator


@cache
def _operation():
    return Session().get_service_model("bedrock-runtime").operation_model("ConverseStream")


def frame(kind, **payload):
    failed = kind.endswith("Exception")
    named = {
        ":exception-type" if failed else ":event-type": kind,
        ":content-type": "application/json",
        ":message-type": "exception" if failed else "event",
    }
    shape = _operation().output_shape.members["stream"].members[kind]
    assert not (report := ParamValidator().validate(payload, shape)).has_errors(), report.generate_report()
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in named.items()
    )
    data = json.dumps(
        payload | {"p": "padding"}, default=lambda blob: base64.b64encode(blob).decode()
    ).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    start = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + data
    whole = start + struct.pack(">I", zlib.crc32(start))
    (buffer := EventStreamBuffer()).add_data(whole)
    assert next(buffer).headers == named
    return whole


def reply(*blocks, stop="end_turn"):
    """Each block is a list of deltas. That of a call begins with its id and name."""
    frames = [frame("messageStart", role="assistant")]
    for index, deltas in enumerate(blocks):
        for delta in deltas:
            if "toolUseId" in delta:
                frames.append(frame("contentBlockStart", contentBlockIndex=index, start={"toolUse": delta}))
            else:
                frames.append(frame("contentBlockDelta", contentBlockIndex=index, delta=delta))
        frames.append(frame("contentBlockStop", contentBlockIndex=index))
    usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 115, "cacheReadInputTokens": 100}
    frames += (
        frame("messageStop", stopReason=stop),
        frame("metadata", usage=usage, metrics={"latencyMs": 1}),
    )
    return 200, b"".join(frames)


def refusal(status, message):
    return status, json.dumps({"message": message}).encode()


@contextmanager
def bedrock(*answers):
    """Each request takes the next answer: a status and a body."""
    seen = SimpleNamespace(requests=[], origin="")
    answers = list(answers)

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            listing = json.dumps({"data": [{"id": "anthropic.claude-sonnet-9"}]}).encode()
            self.answer(*((200, listing) if self.path == "/v1/models" else refusal(404, "no such path")))

        def do_POST(self):
            data = self.rfile.read(int(self.headers["content-length"]))
            body, headers = json.loads(data), {name.lower(): value for name, value in self.headers.items()}
            seen.requests.append(SimpleNamespace(path=self.path, headers=headers, data=data, body=body))
            if named := re.fullmatch("/model/([^/:]+)/converse-stream", self.path):
                given = body | {"modelId": unquote(named[1])}
                if (report := ParamValidator().validate(given, _operation().input_shape)).has_errors():
                    return self.answer(*refusal(418, report.generate_report()))
            return self.answer(*answers.pop(0))

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        seen.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield seen
        finally:
            server.shutdown()
