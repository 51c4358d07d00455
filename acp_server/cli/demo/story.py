"""The demo, step by step. It shows only what the real processes sent."""

import asyncio
import sys
from typing import Any

from rich import get_console
from rich.text import Text

from acp_server.acp.connection import Json, RpcError
from acp_server.cli.demo.editors import accept_as_code_action, acp_editor
from acp_server.cli.demo.project import FOLLOW_UP, PROMPT, TEST_COMMAND
from acp_server.cli.demo.stage import BATON, Stage
from acp_server.errors import BatonError
from acp_server.text import plural, printable
from acp_server.workspace.diff.hunks import unified_text
from acp_server.workspace.draft import overlay

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def _step(text: str) -> None:
    get_console().print(Text(f"\n{text}", "bold"))


def _show(text: str, style: str = "") -> None:
    for line in printable(text).splitlines():
        indent = " " * (3 + len(line) - len(line.lstrip(" ")))
        for row in Text(line.strip(), style).wrap(get_console(), max(get_console().width - len(indent), 20)):
            row.rstrip()
            get_console().print(Text(indent) + row)


async def tell(stage: Stage) -> None:
    if stage.model:
        get_console().print(
            Text(f"This demo uses your model, {printable(stage.model)}, in a scratch project and home.")
        )
    else:
        get_console().print(
            Text("The model's replies here are scripted; `baton setup` chooses a real model.")
        )
        get_console().print(Text("All else is real, in a scratch project and home."))
    try:
        _step("1. A test fails")
        await _run_test(stage)
        _step("2. An editor asks `baton acp` to fix it. The agent edits and tests in a draft")
        session = await _fix(stage)
        _step("4. The test, run again in your folder")
        if not await _run_test(stage):
            raise BatonError(
                "The test still fails", "the model did not fix it", "try again, or try another model"
            )
        _step("5. After a restart, the editor loads the session")
        await _load(stage, session)
    except RpcError as error:
        raise BatonError(
            "The demo stopped", error.message, "run `baton doctor`, or `baton demo --scripted`"
        ) from error
    _step("6. From another folder, `baton -c` carries on in the terminal")
    _show((await _output(stage, (*BATON, "-c"), f"{FOLLOW_UP}\n", elsewhere=True))[1])
    _step("That is Baton. Try `baton` in a project of your own, or see docs/editors.md.")


async def _output(
    stage: Stage, command: tuple[str, ...], typed: str = "", elsewhere: bool = False
) -> tuple[bool, str]:
    pipe, folder = asyncio.subprocess.PIPE, stage.root.parent if elsewhere else stage.root
    process = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.STDOUT, cwd=folder, env=stage.environment
    )
    output, _ = await process.communicate(typed.encode())
    return process.returncode == 0, output.decode(errors="replace").strip()


async def _run_test(stage: Stage) -> bool:
    passed, output = await _output(stage, (sys.executable, *TEST_COMMAND.split()[1:]))
    _show(f"$ {TEST_COMMAND}", "dim")
    verdict = [line for line in output.splitlines() if line.startswith(("AssertionError", "FAILED", "OK"))]
    _show("\n".join(verdict), "green" if passed else "red")
    return passed


async def _fix(stage: Stage) -> str:
    said: list[str] = []
    reviews: list[asyncio.Task[None]] = []

    def flush() -> None:
        if text := "".join(said).strip():
            _show(f"◆ {text}")
        said.clear()

    async def handle(method: str, params: Any) -> Json | None:
        update = params.get("update", {})
        if update.get("sessionUpdate") == "agent_message_chunk":
            said.append(update["content"]["text"])
        elif update.get("sessionUpdate") in ("tool_call", "notice"):
            flush()
            _show(f"  {update['title']}", "dim")
        elif method == "session/request_permission":
            return {"outcome": {"outcome": "selected", "optionId": await _decide(stage, params, reviews)}}
        return None

    async with acp_editor(stage, handle) as editor:
        opened = await editor.request("session/new", {"cwd": str(stage.root), "mcpServers": []})
        session: str = opened["sessionId"]
        await editor.request("session/set_mode", {"sessionId": session, "modeId": "draft"})
        _show(f"● {PROMPT}", "yellow")
        await editor.request(
            "session/prompt", {"sessionId": session, "prompt": [{"type": "text", "text": PROMPT}]}
        )
        flush()
        await asyncio.gather(*reviews)
    return session


async def _decide(stage: Stage, request: Json, reviews: list[asyncio.Task[None]]) -> str:
    """An ordinary draft and the test are approved. Nobody is watching, so all else is refused."""
    call = request["toolCall"]
    diffs = [part for part in call["content"] if part["type"] == "diff" and part["oldText"]]
    if diffs and request["_meta"]["baton"]["risk"] == "low":
        _step("3. The draft comes for review, and says what was checked")
        if not overlay.is_available(stage.home, str(stage.root)):
            _show("This computer has no overlay for commands, so the review comes before the test.", "italic")
        for part in call["content"]:
            if part["type"] == "content":
                _show("\n".join(part["content"]["text"].splitlines()[1:-1]), "cyan")  # less its code fence
        for diff in diffs:
            for line in unified_text(diff["oldText"], diff["newText"], 1).splitlines():
                _show(f"    {line}", _DIFF_STYLES.get(line[:1], "dim"))
        _show("Nothing is written yet, so in your folder the test still fails:", "italic")
        await _run_test(stage)
        _show("A second editor, on plain `baton lsp`, offers the hunk as code actions:", "italic")
        reviews.append(
            asyncio.create_task(accept_as_code_action(stage, lambda line: _show(f"    {line}", "magenta")))
        )
        await asyncio.wait(reviews)
        return "keep"  # reached only if that failed, as its answer withdraws this question
    allowed = call.get("kind") == "execute" and call["title"].removeprefix("Run ") == TEST_COMMAND
    _show(f"  {'Approved' if allowed else 'Refused, as the demo only runs the test'}", "magenta")
    return "accept" if allowed else "reject"


async def _load(stage: Stage, session: str) -> None:
    kinds: list[str] = []

    async def handle(_: str, params: Any) -> None:
        kinds.append(params["update"]["sessionUpdate"])

    async with acp_editor(stage, handle) as editor:
        await editor.request("session/load", {"sessionId": session, "cwd": str(stage.root), "mcpServers": []})
        (listed,) = (await editor.request("session/list", {"cwd": str(stage.root)}))["sessions"]
    prompts, calls = kinds.count("user_message_chunk"), kinds.count("tool_call")
    _show(f"{session}, pinned to {listed['cwd']}")
    _show(f"{plural(prompts, 'prompt')} and {plural(calls, 'tool call')} replayed")
