"""The editor at the other end: what it can do, and how it is told and asked."""

import asyncio
import os
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import msgspec
from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder
from pygls.exceptions import JsonRpcException

from acp_server.acp.connection import Json, RpcError
from acp_server.errors import BatonError
from acp_server.lsp.converter import parsed
from acp_server.lsp.messages import InitializationOptions
from acp_server.lsp.transport import LspTransport
from acp_server.text import printable, shorten

T = TypeVar("T")
_LONGEST_MESSAGE = 400


@dataclass(frozen=True)
class LspClient:
    transport: LspTransport
    name: str
    encoding: str
    options: InitializationOptions
    capabilities: types.ClientCapabilities

    @classmethod
    def of(cls, transport: LspTransport, hello: types.InitializeParams) -> Self:
        given = hello.initialization_options
        options = parsed(
            (given.get("baton") if isinstance(given, dict) else None) or {}, InitializationOptions
        )
        name = shorten(printable(hello.client_info.name), 40) if hello.client_info else "editor"
        encoding = ServerCapabilitiesBuilder.choose_position_encoding(hello.capabilities)
        return cls(
            transport, f"{name} (lsp)", getattr(encoding, "value", encoding), options, hello.capabilities
        )

    @property
    def is_neovim(self) -> bool:
        return self.name.startswith("Neovim")

    @property
    def opens_files(self) -> bool:
        """Helix serves `window/showDocument` without saying so."""
        return self.name.startswith("helix") or bool(self.capability("window.show_document.support"))

    def capability(self, name: str) -> Any:
        """A client capability, by its dotted name as lsprotocol writes it; None if the editor does not have it."""
        found: Any = self.capabilities
        for part in name.split("."):
            found = getattr(found, part, None)
        return found

    def notify(self, method: str, params: Any) -> None:
        self.transport.notify(method, params)

    def say(self, text: str, level: types.MessageType = types.MessageType.Info) -> None:
        message = shorten(printable(f"Baton: {text}"), _LONGEST_MESSAGE)
        # VS Code makes links in a message live, those that run a command too.
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(level, message.replace("](", "] (")))

    def request(self, method: str, params: Any = None, *, on_error: Any = None) -> "asyncio.Future[Any]":
        """Sent at once. The result is plain JSON, or `on_error` if the editor answers with an error."""
        answer = asyncio.get_running_loop().create_future()

        def settle(sent: Any) -> None:
            if not answer.done():
                answer.set_result(on_error if sent.cancelled() or sent.exception() else sent.result())

        self.transport.send_request(method, params).add_done_callback(settle)
        return answer


def read_as(result: Any, shape: type[T]) -> T | None:
    try:
        return parsed(result, shape)
    except BatonError:
        return None


@dataclass(frozen=True)
class Tunnel:
    """An ACP connection inside LSP."""

    transport: LspTransport

    def notify(self, method: str, params: Json) -> None:
        self.transport.notify(f"acp/{method}", msgspec.to_builtins(params))

    async def request(self, method: str, params: Json) -> Any:
        name = os.urandom(8).hex()
        try:
            return await self.transport.send_request_async(f"acp/{method}", msgspec.to_builtins(params), name)
        except JsonRpcException as error:
            raise RpcError(error.code, error.message, error.data) from error
        except asyncio.CancelledError:
            self.transport.notify(types.CANCEL_REQUEST, types.CancelParams(name))
            raise
