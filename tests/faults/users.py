"""What the user of each surface does during one life of its process. Each ends when the process does."""

import asyncio
import json
from contextlib import suppress

from tests.faults.checks import Answer
from tests.faults.peer import Peer
from tests.faults.script import SLOTS


class Life:
    """One process. It is killed a few milliseconds after a random one of its messages."""

    def __init__(self, run, kind, random):
        self.run, self.kind, self.random, self.outcome = run, kind, random, run.outcome
        self.killed = False
        self._fuse, self._tasks = None, []

    async def start(self, *words):
        self.process = await self.run.start(self, words)

    def light_fuse(self, longest):
        self._fuse = self.random.randint(1, longest)

    def hear(self, text):
        self.run.hear(text)
        if self._fuse:
            self._fuse -= 1
            if not self._fuse:
                self.kill_within(0.02)

    def kill_within(self, seconds):
        asyncio.get_running_loop().call_later(self.random.uniform(0, seconds), self.run.kill, self)

    def meanwhile(self, work):
        self._tasks.append(asyncio.create_task(work))

    async def pause(self, longest):
        await asyncio.sleep(self.random.uniform(0, longest))

    async def read_text(self):
        """All that the process prints."""
        text = ""
        while data := await self.process.stdout.read(2**16):
            text += data.decode(errors="replace")
            self.hear(text[-len(data) - 30 :].rpartition(" ")[0])  # a name may be cut between two reads
        return text

    async def end(self):
        for task in self._tasks:
            task.cancel()
        for result in await asyncio.gather(*self._tasks, return_exceptions=True):
            if isinstance(result, Exception):
                raise result


class _Client:
    """An ACP client, on its own or inside LSP. A panel answers hunk by hunk; others get dialogs."""

    def __init__(self, life, *, panel, prefix=""):
        self.life, self.run, self.random = life, life.run, life.random
        self.panel, self.prefix, self.warnings = panel, prefix, 0
        self.peer = Peer(life.process, bool(prefix), self._receive, self._serve)

    def call(self, method, /, **params):
        return self.peer.call(self.prefix + method, **params)

    async def use(self):
        await self.call("initialize", protocolVersion=1, _meta={"baton": {"panel": self.panel}})
        sessions = self.random.sample(self.run.sessions, 2)
        for session in sessions:
            method = self.random.choice(("session/load", "session/resume", "session/resume"))
            await self.call(method, sessionId=session, cwd=str(self.run.world.root), mcpServers=[])
        self.life.light_fuse(120)
        self.life.kill_within(self.run.longest_life)
        if self.panel:
            self.life.meanwhile(self._answer_hunks())
        for session in sessions:
            self.life.meanwhile(self._converse(session))

    async def _converse(self, session):
        while True:
            await self.life.pause(0.5)
            self.life.meanwhile(self._interrupt(session))
            await self._prompt(session)
            if self.random.random() < 0.04:
                await self.call("session/prompt", sessionId=session, prompt=_blocks("/compress"))

    async def _prompt(self, session, **extras):
        name = self.run.new_prompt()
        reply = await self.call(
            "session/prompt", sessionId=session, prompt=_blocks(name), _meta={"baton": extras}
        )
        if reply and reply["stopReason"] == "end_turn":
            self.run.hear(name)

    async def _interrupt(self, session):
        await self.life.pause(0.6)
        if (chance := self.random.random()) < 0.1:
            self.peer.notify(self.prefix + "session/cancel", sessionId=session)
        elif chance < 0.3:
            await self._prompt(session, steer=True)

    async def _answer_hunks(self):
        while True:
            await self.life.pause(0.1)
            if answer := self.run.choose_answer(self.random):
                option = "accept" if answer.accept else "reject"
                reply = await self.call(
                    "_baton/answer", approvalId=answer.approval, option=option, items=answer.items
                )
                if reply:
                    won = tuple(item["number"] for item in reply["items"])
                    self.life.outcome.answers_confirmed.append(answer._replace(items=won))

    def _receive(self, text, message):
        self.life.hear(text)
        self.warnings += message.get("method") == "window/showMessage" and message["params"]["type"] <= 2

    def _serve(self, request):
        result, buffer = None, self.run.buffer
        match request["method"]:
            case "session/request_permission":
                return self.life.meanwhile(self._answer_dialog(request))
            case "workspace/applyEdit":
                result = {"applied": buffer.apply(request["params"]["edit"])}
                if self.random.random() < 0.05:
                    self.life.kill_within(0.002)
            case "baton/save":
                buffer.save()
                result = {"saved": True}
            case "baton/diagnostics":
                result = {"diagnostics": []}
        return self.peer.send(id=request["id"], result=result)

    async def _answer_dialog(self, request):
        await self.life.pause(0.3)
        params = request["params"]
        option = self.random.choice([one for one in params["options"] if one["kind"] != "allow_always"])
        self.run.send(Answer(params["_meta"]["baton"]["approval"], None, option["kind"] == "allow_once"))
        self.peer.send(
            id=request["id"], result={"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        )


def _blocks(text):
    return [{"type": "text", "text": text}]


async def acp(life, panel=False):
    await life.start("acp")
    client = _Client(life, panel=panel)
    life.meanwhile(client.use())
    await client.peer.read()


async def panel(life):
    await acp(life, panel=True)


async def lsp(life):
    await life.start("lsp")
    client = _Client(life, panel=True, prefix="acp/")
    life.meanwhile(_edit(client))
    await client.peer.read()


async def _edit(client):
    life, peer, buffer = client.life, client.peer, client.run.buffer
    literals = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
    await peer.call(
        "initialize",
        processId=None,
        rootUri=client.run.world.root.as_uri(),
        capabilities={"workspace": {"applyEdit": True}, "textDocument": {"codeAction": literals}},
        initializationOptions={"baton": {"panel": True}},
    )
    peer.notify("initialized")
    buffer.open_in(peer)
    await client.use()
    while True:
        await life.pause(0.1)
        if (chance := life.random.random()) < 0.15:
            buffer.type(life.random)
        elif chance < 0.5:
            buffer.save()
        else:
            life.meanwhile(_take_an_action(client))


async def _take_an_action(client):
    start = {"line": client.random.randrange(SLOTS), "character": 0}
    span = {"start": start, "end": {"line": client.run.buffer.text.count("\n"), "character": 0}}
    document = {"uri": client.run.buffer.uri}
    actions = await client.peer.call(
        "textDocument/codeAction", textDocument=document, range=span, context={"diagnostics": []}
    )
    if commands := [one["command"] for one in actions or () if one["command"]["command"] == "baton.answer"]:
        (given,) = client.random.choice(commands)["arguments"]
        if given["option"] != "always":
            answer = Answer(given["approvalId"], tuple(given["items"]), given["option"] != "reject")
            client.run.send(answer)
            warnings = client.warnings
            await client.peer.call("workspace/executeCommand", command="baton.answer", arguments=[given])
            if client.warnings == warnings:  # it does not say which of several items it won
                won = answer.items if len(answer.items) == 1 else None
                client.life.outcome.answers_confirmed.append(answer._replace(items=won))


async def terminal(life):
    await life.start("--resume", life.random.choice(life.run.sessions))
    life.process.stdin.write("".join(f"{life.run.new_prompt()}\n" for _ in range(4)).encode())
    life.process.stdin.close()
    life.light_fuse(12)
    await life.read_text()


async def gateway(life):
    await life.start("gateway", "run")
    await life.process.stdout.readline()
    life.kill_within(life.run.longest_life)
    await life.read_text()


async def chat(life):
    """Through the gateway while that lives, and with an engine of its own while it does not."""
    life.outcome.sent_with_yes.add(name := life.run.new_prompt())
    await life.start("chat", "--yes", "--json", "--session", life.random.choice(life.run.sessions), name)
    life.kill_within(life.run.longest_life)
    with suppress(ValueError):
        if json.loads(await life.read_text())["turn_id"]:
            life.run.hear(name)


async def tasks(life):
    """They run in the gateway while that lives, and else in a worker, which is killed too."""
    session, name = life.random.choice(life.run.sessions), life.run.new_prompt()
    if is_new := life.random.random() < 0.5:
        await life.start("chat", "--background", "--session", session, name)
    else:  # this also moves a turn that runs in another process
        await life.start("tasks", "continue", session)
    await life.read_text()
    if await life.process.wait() == 0:
        life.outcome.tasks_started += 1
        if is_new:
            life.run.hear(name)
    await life.pause(life.run.longest_life / 4)
    life.run.kill_workers()


async def approvals(life):
    await life.pause(1)
    if answer := life.run.choose_answer(life.random, whole=True):
        await life.start("approvals", "accept" if answer.accept else "reject", answer.approval)
        await life.read_text()
        if await life.process.wait() == 0:
            life.outcome.answers_confirmed.append(answer)
