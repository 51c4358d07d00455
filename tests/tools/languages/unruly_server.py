"""A language server that goes wrong in the way that its first argument names, as no real one does on demand.

It finds an error on each line that holds BROKEN, and pushes its diagnostics without versions.
"""

import json
import os
import sys
import time
from pathlib import Path

fault, *arguments = sys.argv[1:]
START = {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 5}}


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def messages():
    while header := sys.stdin.buffer.readline():
        while sys.stdin.buffer.readline().strip():
            pass
        yield json.loads(sys.stdin.buffer.read(int(header.split()[1])))


def attempt(action):
    try:
        return action()
    except OSError:
        return "refused"


def publish(uri, text):
    found = {n: "It is broken" for n, line in enumerate(text.split("\n")) if "BROKEN" in line}
    if fault == "held" and found:
        while not os.path.exists(arguments[0]):
            time.sleep(0.01)
    if fault == "nosy":
        written = attempt(lambda: Path("made").write_text("x") and "done")
        found = {0: f"write {written}, read {attempt(Path('.env').read_text) or 'refused'}"}
    spans = {n: {end: {"line": n, "character": 0} for end in ("start", "end")} for n in found}
    diagnostics = [{"range": spans[n], "message": message, "severity": 1} for n, message in found.items()]
    send(method="textDocument/publishDiagnostics", params={"uri": uri, "diagnostics": diagnostics})


def answer(method, params):
    uri = params["textDocument"]["uri"]
    if fault == "crash":
        sys.exit("out of luck")
    while fault == "flood":
        send(method="window/logMessage", params={"type": 4, "message": "again"})
    if fault == "malformed":
        return "nonsense"
    if method == "textDocument/rename":
        uris = [uri, *(Path(path).as_uri() for path in arguments)]
        return {"changes": {one: [{"range": START, "newText": params["newName"]}] for one in uris}}
    return [{"uri": uri, "range": START}] if method != "textDocument/documentSymbol" else []


for message in messages():
    method, params = message.get("method"), message.get("params")
    if method == "initialize":
        if fault == "stillborn":
            sys.exit("no toolchain")
        send(id=message["id"], result={"capabilities": {}})
        if fault == "busy":
            send(
                method="$/progress",
                params={"token": "index", "value": {"kind": "begin", "title": "Indexing"}},
            )
    elif method == "textDocument/didOpen":
        publish(params["textDocument"]["uri"], params["textDocument"]["text"])
    elif method == "textDocument/didChange":
        publish(params["textDocument"]["uri"], params["contentChanges"][0]["text"])
    elif method and "id" in message and fault != "silent":
        send(id=message["id"], result=answer(method, params))
