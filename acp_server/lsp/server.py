"""The methods that `baton lsp` serves."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder
from pygls.exceptions import JsonRpcException, JsonRpcInternalError, JsonRpcInvalidParams
from pygls.server import JsonRPCServer

from acp_server import __version__
from acp_server.acp.connection import as_rpc_error
from acp_server.agent.door.core import Engine
from acp_server.concurrency import cancel_all, uninterrupted
from acp_server.errors import BatonError
from acp_server.lsp import commands, progress, requests
from acp_server.lsp.client import LspClient
from acp_server.lsp.converter import converter
from acp_server.lsp.documents import uri_of
from acp_server.lsp.transport import OWN_METHODS, LspTransport, OwnCall
from acp_server.lsp.window import Window

log = logging.getLogger(__name__)


class Server(JsonRPCServer):
    protocol: LspTransport

    def __init__(self, engine: Engine) -> None:
        super().__init__(LspTransport, converter)
        self.engine = engine
        self.window: Window | None = None
        self.protocol.on_unreadable = lambda _: None
        self._options: dict[str, Any] = {}  # of each method that is served
        self._handling: set[asyncio.Task[Any]] = set()
        self._serve(types.INITIALIZE, self._initialize)

    def report_server_error(self, error: Exception, source: Any) -> None:
        """Only what was unforeseen is logged; an error reply is an ordinary outcome."""
        if isinstance(error, JsonRpcInternalError) or not isinstance(error, JsonRpcException):
            log.error("an LSP message failed: %s", error, exc_info=error)

    async def cancel_handlers(self) -> None:
        """Ends the messages that are still being handled, while the store is open for their clean-up."""
        await asyncio.sleep(0)  # a handler that is about to start registers itself
        await cancel_all(self._handling)

    def _initialize(self, hello: types.InitializeParams) -> types.InitializeResult:
        try:
            client = LspClient.of(self.protocol, hello)
        except BatonError as error:
            raise JsonRpcInvalidParams(f"initializationOptions.baton: {error.reason}") from error
        window = self.window = Window(self.engine, client)
        root = hello.root_uri or (uri_of(hello.root_path) if hello.root_path else "")
        for uri in [folder.uri for folder in hello.workspace_folders or ()] or [root]:
            window.folders.add(uri)
        self._add_features(window, client)
        self.protocol.stage, self.protocol.on_unreadable = "initialized", window.unreadable
        # Neovim's incremental changes are wrong around empty last lines, and in a file with no final newline.
        sync = types.TextDocumentSyncKind.Full if client.is_neovim else types.TextDocumentSyncKind.Incremental
        builder = ServerCapabilitiesBuilder(
            hello.capabilities,
            set(self._options),
            {method: options for method, options in self._options.items() if options},
            commands.NAMES,
            sync,
            position_encoding=client.encoding,
        )
        capabilities = builder.build()  # type: ignore[no-untyped-call]
        return types.InitializeResult(capabilities, types.ServerInfo("baton", __version__))

    def _add_features(self, window: Window, client: LspClient) -> None:
        """What is served depends on what the editor can do."""
        serve = self._serve
        serve(types.INITIALIZED, lambda _: window.start())
        serve(types.TEXT_DOCUMENT_DID_OPEN, window.opened)
        serve(types.TEXT_DOCUMENT_DID_CHANGE, window.changed)
        serve(types.TEXT_DOCUMENT_DID_SAVE, window.saved)
        serve(types.TEXT_DOCUMENT_DID_CLOSE, window.closed)
        serve(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, partial(_change_folders, window))
        serve(types.WINDOW_WORK_DONE_PROGRESS_CANCEL, partial(_cancel_progress, window))
        serve(types.TEXT_DOCUMENT_HOVER, partial(requests.hover, window))
        kinds = types.CodeActionOptions(code_action_kinds=requests.KINDS)
        serve(types.TEXT_DOCUMENT_CODE_ACTION, partial(requests.code_actions, window), kinds)
        if client.options.code_lens and client.capability("text_document.code_lens"):
            serve(types.TEXT_DOCUMENT_CODE_LENS, partial(requests.code_lenses, window))
        if client.options.inlay_hints and client.capability("text_document.inlay_hint"):
            serve(types.TEXT_DOCUMENT_INLAY_HINT, partial(requests.inlay_hints, window))
        serve(types.WORKSPACE_EXECUTE_COMMAND, partial(commands.run, window))
        serve(OWN_METHODS, partial(_handle_own, window))
        serve(types.SHUTDOWN, partial(self._shut_down, window))

    def _serve(self, method: str, handler: Callable[[Any], Any], options: Any = None) -> None:
        async def tracked(params: Any) -> Any:
            task = asyncio.current_task()
            assert task
            self._handling.add(task)
            try:
                return await handler(params)
            finally:
                self._handling.discard(task)

        self._options[method] = options
        # pygls sets attributes on what it is given, which a bound method does not allow.
        self.feature(method)(tracked if inspect.iscoroutinefunction(handler) else partial(handler))

    async def _shut_down(self, window: Window, _: object) -> None:
        # Neovim closes its end without waiting for the reply, which cancels this; turns must still be parked.
        await uninterrupted(window.close(), then_cancel=False)
        self.protocol.stage = "shut_down"
        for task in self._handling - {asyncio.current_task()}:
            task.cancel()


async def _handle_own(window: Window, call: OwnCall) -> Any:
    try:
        result = await window.panel.handle(call.method, call.params)
    except Exception as error:
        failure = as_rpc_error(error)
        raise JsonRpcException(failure.message, failure.code, failure.data) from None
    return msgspec.to_builtins(result) if call.method.startswith("acp/") else result


def _change_folders(window: Window, params: types.DidChangeWorkspaceFoldersParams) -> None:
    for folder in params.event.removed:
        window.folders.remove(folder.uri)
    for folder in params.event.added:
        window.folders.add(folder.uri)
    window.look_again()


async def _cancel_progress(window: Window, params: types.WorkDoneProgressCancelParams) -> None:
    await window.turns.stop(progress.session_of(params.token))


async def serve(engine: Engine, reader: asyncio.StreamReader, writer: asyncio.WriteTransport) -> int:
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs whole messages, and so the user's text
    server = Server(engine)
    try:
        return await server.protocol.serve(reader, writer)
    finally:
        if server.window:
            await server.window.close()
            await server.cancel_handlers()
            await server.window.close()  # a session that those last requests opened
