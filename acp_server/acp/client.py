"""The editor at the other end: what it offers, and its files."""

from typing import TYPE_CHECKING, Self

from msgspec import Struct

from acp_server.acp import wire
from acp_server.acp.connection import Connection, RpcError
from acp_server.acp.path_aliases import PathAliases
from acp_server.text import printable, shorten

if TYPE_CHECKING:
    from acp_server.workspace.files.client_files import ClientFiles


class AcpClient(Struct, frozen=True):
    connection: Connection
    name: str = "editor"
    reads: bool = False
    writes: bool = False
    notices: bool = False
    forms: bool = False
    panel: bool = False  # it draws approvals from `_baton/status`, and every prompt from updates

    @classmethod
    def of(cls, connection: Connection, hello: wire.Initialize) -> Self:
        name = str((hello.client_info or {}).get("name") or "editor")
        return cls(
            connection,
            shorten(printable(name), 40),
            reads=hello.offers("fs", "readTextFile"),
            writes=hello.offers("fs", "writeTextFile"),
            notices=hello.offers("session", "notices") or hello.extras.panel,
            forms=hello.offers("elicitation", "form"),
            panel=hello.extras.panel,
        )

    def files(self, session_id: str, aliases: PathAliases) -> "ClientFiles | None":
        if not self.reads:
            return None
        from acp_server.workspace.files.client_files import ClientFiles, WriteRefused

        async def read(path: str) -> str | None:
            try:
                reply = await self.connection.request(
                    "fs/read_text_file", {"sessionId": session_id, "path": aliases.path(path)}
                )
            except RpcError:  # editors serve only their own project, and the disk holds the rest
                return None
            content = reply.get("content") if isinstance(reply, dict) else None
            return content if isinstance(content, str) else None

        async def write(path: str, text: str) -> None:
            try:
                await self.connection.request(
                    "fs/write_text_file",
                    {"sessionId": session_id, "path": aliases.path(path), "content": text},
                )
            except RpcError as error:
                raise WriteRefused(f"The editor did not write {path}", error.message) from error

        return ClientFiles(read, write if self.writes else None)
