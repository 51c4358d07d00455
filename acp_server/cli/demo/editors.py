"""Two small editors: one speaks ACP to `baton acp`, and the other plain LSP to `baton lsp`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient

from acp_server.acp.connection import Handler, Json
from acp_server.acp.json_lines import LARGEST_MESSAGE, LinePeer
from acp_server.cli.demo.stage import BATON, Stage
from acp_server.errors import BatonError
from acp_server.text import shorten

_TIMEOUT_SECONDS = 60


@asynccontextmanager
async def acp_editor(stage: Stage, handle: Handler) -> AsyncIterator[LinePeer]:
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *BATON,
        "acp",
        stdin=pipe,
        stdout=pipe,
        env=stage.environment,
        cwd=stage.root.parent,
        limit=LARGEST_MESSAGE,
    )
    assert process.stdin and process.stdout
    peer = LinePeer(process.stdout, process.stdin.transport)

    async def listen() -> None:
        await peer.serve(handle)
        await peer.close()

    listening = asyncio.create_task(listen())
    try:
        capabilities: Json = {"session": {"notices": {}}}
        about = {"name": "demo editor", "version": "1"}
        await peer.request(
            "initialize", {"protocolVersion": 1, "clientInfo": about, "clientCapabilities": capabilities}
        )
        yield peer
    finally:
        process.stdin.close()
        await listening
        await process.wait()


async def accept_as_code_action(stage: Stage, show: Callable[[str], None]) -> None:
    """Find the waiting hunks by their diagnostics, as any editor would, and accept them."""
    editor = LanguageClient("demo editor", "1")
    marked: asyncio.Queue[lsp.PublishDiagnosticsParams] = asyncio.Queue()

    @editor.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    def on_diagnostics(params: lsp.PublishDiagnosticsParams) -> None:
        if params.diagnostics:
            marked.put_nowait(params)

    editor.feature(lsp.WINDOW_SHOW_MESSAGE)(lambda _: None)  # the first editor shows the same

    await editor.start_io(*BATON, "lsp", env=stage.environment, cwd=stage.root)
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await _accept(editor, stage, marked, show)
            await editor.shutdown_async(None)
    except TimeoutError as error:
        raise BatonError(
            "The demo stopped", "`baton lsp` showed no waiting hunk", "run `baton doctor`"
        ) from error
    finally:
        editor.exit(None)
        await editor.stop()  # type: ignore[no-untyped-call]


async def _accept(
    editor: LanguageClient,
    stage: Stage,
    marked: asyncio.Queue[lsp.PublishDiagnosticsParams],
    show: Callable[[str], None],
) -> None:
    hello = lsp.InitializeParams(lsp.ClientCapabilities(), root_uri=stage.root.as_uri())
    await editor.initialize_async(hello)
    editor.initialized(lsp.InitializedParams())
    found = await marked.get()
    first = found.diagnostics[0]
    show(f"{found.uri.rpartition('/')[2]}:{first.range.start.line + 1}: {shorten(str(first.message), 56)}")
    asked = lsp.CodeActionParams(
        lsp.TextDocumentIdentifier(found.uri), first.range, lsp.CodeActionContext([first])
    )
    offered = await editor.text_document_code_action_async(asked) or ()
    actions = [action for action in offered if isinstance(action, lsp.Command)]
    chosen = next(action for action in actions if action.title.startswith("Accept all"))
    for action in (action for action in actions if action.title.startswith(("Accept", "Reject"))):
        show(f"{'❯' if action is chosen else ' '} {shorten(action.title, 68)}")
    await editor.workspace_execute_command_async(lsp.ExecuteCommandParams(chosen.command, chosen.arguments))
