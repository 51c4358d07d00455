"""An editor that drives a real `baton lsp`. Start one with the `lsp` fixture.

    editor = await lsp()
    file = editor.open("a.py")
    await file.choose(3, "Accept hunk")

`manner` is how it meets `workspace/applyEdit`, as measured in the real editors. All that the server sends
is checked against lsprotocol's types or the schemas in protocol/.
"""

import asyncio
import itertools
import json
import sys
from contextlib import suppress
from functools import cache

from tests.protocol.contract import complaints, message_complaints
from tests.support.world import BATON, PATIENCE, until

NEOVIM, HELIX, VSCODE = "Neovim", "helix", "Visual Studio Code"
_WHOLE_TEXT = 1
_UNIT = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def capabilities(encoding):
    return {
        "general": {"positionEncodings": [encoding]},
        "window": {"workDoneProgress": True, "showDocument": {"support": True}},
        "workspace": {
            "applyEdit": True,
            "workspaceFolders": True,
            "codeLens": {"refreshSupport": True},
            "inlayHint": {"refreshSupport": True},
        },
        "textDocument": {
            "synchronization": {"didSave": True},
            "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}},
            "hover": {"contentFormat": ["markdown"]},
            "codeLens": {},
            "inlayHint": {},
        },
    }


def at(line, character=0):
    return {"line": line, "character": character}


class Refused(Exception):
    def __init__(self, error):
        super().__init__(error)
        self.code, self.message, self.data = error["code"], error["message"], error.get("data")


class File:
    """An open buffer. Offsets count code points."""

    def __init__(self, editor, path, text):
        self.editor, self.path, self.uri, self.text = editor, path, path.as_uri(), text
        self.version = 1 if editor.manner == VSCODE else 0
        self._unsent = []

    @property
    def id(self):
        return {"textDocument": {"uri": self.uri}}

    def position(self, offset):
        codec, size = _UNIT[self.editor.encoding]
        above = self.text[:offset].split("\n")
        return at(len(above) - 1, len(above[-1].encode(codec)) // size)

    def offset(self, position):
        codec, size = _UNIT[self.editor.encoding]
        lines = self.text.split("\n")
        assert position["line"] < len(lines), f"{position} is past the end"
        left = lines[position["line"]].encode(codec)[: position["character"] * size].decode(codec)
        return sum(len(line) + 1 for line in lines[: position["line"]]) + len(left)

    def splice(self, start, end, text, *, send=True):
        """With `send=False` the change is held back, as editors do while the user types on."""
        self._unsent.append(
            {"range": {"start": self.position(start), "end": self.position(end)}, "text": text}
        )
        self.text, self.version = self.text[:start] + text + self.text[end:], self.version + 1
        if send:
            self.flush()

    def type(self, old, new, **options):
        start = self.text.index(old)
        self.splice(start, start + len(old), new, **options)

    def flush(self, *, whole=False):
        if changes := self._unsent:
            self._unsent = []
            if whole or self.editor.served["textDocumentSync"]["change"] == _WHOLE_TEXT:
                changes = [{"text": self.text}]
            document = {"uri": self.uri, "version": self.version}
            self.editor.notify("textDocument/didChange", textDocument=document, contentChanges=changes)

    def save(self):
        self.flush()
        self.editor.world.write(self.path, self.text)
        self.editor.notify("textDocument/didSave", **self.id)

    def close(self):
        del self.editor.files[self.uri]
        self.editor.notify("textDocument/didClose", **self.id)

    async def marked(self, *lines):
        return await self.editor.marked(self.path, *lines)

    async def actions(self, line, end=None, **context):
        span = {"start": at(line), "end": end or at(line)}
        context = {"diagnostics": []} | context
        return await self.editor.call("textDocument/codeAction", **self.id, range=span, context=context)

    async def titles(self, line, **options):
        return [action["title"] for action in await self.actions(line, **options)]

    async def action(self, line, title, **options):
        """Waits until an action whose title begins so is offered."""
        async with asyncio.timeout(PATIENCE):
            while True:
                for action in await self.actions(line, **options):
                    if action["title"].startswith(title):
                        return action
                await asyncio.sleep(0.01)

    async def choose(self, line, title, **options):
        await self.editor.run(await self.action(line, title, **options))

    async def hover(self, line):
        reply = await self.editor.call("textDocument/hover", **self.id, position=at(line))
        return reply and reply["contents"]["value"]

    async def server_copy(self):
        self.flush()
        return (await self.editor.call("baton/preview", uri=self.uri))["before"]


class Editor:
    def __init__(self, world, manner=HELIX, encoding="utf-16", checked=True):
        self.world, self.manner, self.encoding, self.checked = world, manner, encoding, checked
        self.files, self.received, self.problems, self.transcript = {}, [], [], []
        self.diagnostics, self.hunks = {}, {}  # the latest, by uri
        self.others = {"diagnostics": []}  # the reply to baton/diagnostics
        self.before_edit = self.after_edit = (
            None  # called around an applyEdit; true from the first swallows it
        )
        self.on_message, self.unanswered = None, set()
        self._numbers, self._asked = itertools.count(1), {}

    async def start(self, *, folders=None, options=None, offers=None, env=None, greet=True):
        self._stderr = self.world.folder / f"lsp-{id(self)}.log"
        with self._stderr.open("wb") as stderr:
            self.process = await asyncio.create_subprocess_exec(
                BATON,
                "lsp",
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=stderr,
                cwd=self.world.user,
                env=self.world.environment(env),
                start_new_session=True,
            )
        self._reading = asyncio.create_task(self._read())
        if greet:
            folders = [self.world.root] if folders is None else folders
            reply = await self.call(
                "initialize",
                processId=None,
                rootUri=None,
                clientInfo={"name": self.manner},
                workspaceFolders=[{"uri": folder.as_uri(), "name": folder.name} for folder in folders],
                capabilities=capabilities(self.encoding) if offers is None else offers,
                initializationOptions={"baton": options or {}},
            )
            self.served = reply["capabilities"]
            self.notify("initialized")
        return self

    def open(self, name, text=None):
        path = self.world.path(name)
        file = File(self, path, self.world.read(path).removeprefix("\ufeff") if text is None else text)
        self.files[file.uri] = file
        item = {"uri": file.uri, "languageId": "python", "version": file.version, "text": file.text}
        self.notify("textDocument/didOpen", textDocument=item)
        return file

    async def holds(self, file, unsaved):
        """Waits until other processes can know of the buffer."""
        query = "SELECT 1 FROM buffers WHERE path = ? AND unsaved = ? AND process LIKE ?"
        process = "%" if sys.platform == "win32" else f"{self.process.pid}-%"  # there, ours is a launcher's
        values = (str(file.path.resolve()), unsaved, process)
        await until(
            lambda: self._has_store() and self.world.sql(query, *values), "the buffer to be announced"
        )

    def _has_store(self):
        return (self.world.home / "state.db").exists() and self.world.sql("SELECT 1 FROM sqlite_master")

    async def marked(self, name, *lines):
        """Waits until diagnostics start on just these lines, and returns them."""
        uri = self.world.path(name).as_uri()

        def starts():
            return [one["range"]["start"]["line"] for one in self.diagnostics.get(uri, ())]

        await until(lambda: starts() == list(lines), f"diagnostics on lines {lines}")
        return self.diagnostics.get(uri, [])

    def sent(self, method):
        return [message.get("params") for message in self.received if message.get("method") == method]

    @property
    def said(self):
        return "\n".join(params["message"] for params in self.sent("window/showMessage"))

    async def says(self, text):
        await until(lambda: text in self.said, f"the message {text!r}")

    async def run(self, action):
        command = action if isinstance(action["command"], str) else action["command"]
        await self.call(
            "workspace/executeCommand", command=command["command"], arguments=command["arguments"]
        )

    # ACP inside LSP

    async def new_session(self):
        hello = {"protocolVersion": 1, "clientInfo": {"name": "panel"}, "_meta": {"baton": {"panel": True}}}
        await self.call("acp/initialize", **hello)
        return (await self.call("acp/session/new", cwd=str(self.world.root), mcpServers=[]))["sessionId"]

    def prompt(self, session, text, **extras):
        blocks = [{"type": "text", "text": text}]
        return self.call("acp/session/prompt", sessionId=session, prompt=blocks, _meta={"baton": extras})

    # The wire

    def write(self, body):
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def send(self, **message):
        self.transcript.append(("client", message))
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def notify(self, method, /, **params):
        self.send(method=method, params=params)

    def call(self, method, /, **params):
        """Sent at once; await it for the result."""
        number, reply = next(self._numbers), asyncio.get_running_loop().create_future()
        self._asked[number] = method, reply
        self.send(id=number, method=method, params=params or None)
        return asyncio.ensure_future(asyncio.wait_for(reply, PATIENCE))

    async def _read(self):
        with suppress(asyncio.IncompleteReadError):
            while True:
                header = await self.process.stdout.readuntil(b"\r\n\r\n")
                length = int(header.removeprefix(b"Content-Length: "))
                self._take(json.loads(await self.process.stdout.readexactly(length)))

    def _take(self, message):
        self.received.append(message)
        self.transcript.append(("server", message))
        method, params = message.get("method"), message.get("params")
        if method is None:
            method, reply = self._asked.pop(message["id"], ("", None))
            if reply and not reply.done():
                if "error" in message:
                    reply.set_exception(Refused(message["error"]))
                else:
                    reply.set_result(message["result"])
        elif method == "textDocument/publishDiagnostics":
            self.diagnostics[params["uri"]] = params["diagnostics"]
        elif method == "baton/hunks":
            self.hunks[params["uri"]] = params
        elif method == "workspace/applyEdit":
            if not (self.before_edit and self.before_edit()):
                self.apply(message)
        elif "id" in message and method not in self.unanswered:
            self.send(id=message["id"], result=self._serve(method, params))
        if self.checked:
            self.problems += _complaints(method, message)
        if self.on_message:
            self.on_message(message)

    def _serve(self, method, params):
        if method == "baton/save":
            self.files[params["uri"]].save()
            return {"saved": True}
        return {"baton/diagnostics": self.others, "window/showDocument": {"success": True}}.get(method)

    def apply(self, request):
        (change,) = request["params"]["edit"]["documentChanges"]
        file, version = self.files[change["textDocument"]["uri"]], change["textDocument"]["version"]
        fresh = version in (None, file.version) or (self.manner == NEOVIM and version == 0)
        if fresh:
            last = file.position(len(file.text))["line"]
            for edit in reversed(change["edits"]):
                ends = [end if end["line"] <= last else at(last) for end in edit["range"].values()]
                file.splice(*sorted(map(file.offset, ends)), edit["newText"], send=False)
        if self.after_edit:
            self.after_edit()
        if self.manner != VSCODE:
            file.flush()
        self.send(id=request["id"], result={"applied": fresh or self.manner == NEOVIM})
        if self.manner == VSCODE:
            asyncio.get_running_loop().call_later(0.02, file.flush)

    async def exit_code(self):
        await until(lambda: self.process.returncode is not None, "baton lsp to exit")
        return self.process.returncode

    async def kill(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.exit_code()

    async def close(self):
        self.process.stdin.close()
        try:
            await self.exit_code()
        finally:
            await self.kill()
            for _, reply in self._asked.values():
                reply.cancel()
            await self._reading

    def verify(self):
        assert not self.problems, "\n".join(self.problems)
        assert "Traceback" not in (output := self._stderr.read_text(errors="replace") + self.world.log), (
            output
        )


@cache
def _standard():
    from lsprotocol import converters, types

    return converters.get_converter(), types.METHOD_TO_TYPES


def _complaints(method, message):
    own = method.startswith(("acp/", "baton/"))
    if "error" in message:
        data = message["error"].get("data")
        return complaints("acp", data, "ErrorData") if own and data else []
    part = "params" if "method" in message else "result"
    if own:
        return message_complaints(method, part, message[part])
    converter, shapes = _standard()
    try:
        converter.structure(message, shapes[method][part == "result"])
    except Exception as error:
        return [f"{method}: {error!r}"]
    return []
