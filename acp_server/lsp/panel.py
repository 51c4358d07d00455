"""The requests of Baton's own panels: ACP inside LSP, previews and the window's focus."""

import asyncio
from typing import Any
from urllib.parse import quote

from acp_server.acp import wire
from acp_server.acp.connection import METHOD_NOT_FOUND, RpcError
from acp_server.acp.server import AcpServer
from acp_server.agent.door.alerts import focus_of
from acp_server.agent.door.core import Engine
from acp_server.agent.door.views.approval import replaced_texts
from acp_server.lsp import context, marks
from acp_server.lsp.annotations import Annotations
from acp_server.lsp.client import LspClient, Tunnel
from acp_server.lsp.converter import parsed
from acp_server.lsp.documents import Documents, real_path_of, saved_text
from acp_server.lsp.messages import EditorContext, FocusParams, PreviewParams, PreviewResult, QuittingResult
from acp_server.plans import Create, Delete, Move, Replace
from acp_server.workspace.diff import hunks


class Panel:
    def __init__(
        self, engine: Engine, client: LspClient, documents: Documents, annotations: Annotations
    ) -> None:
        self._engine, self._documents, self._annotations = engine, documents, annotations
        self.acp = AcpServer(engine, Tunnel(client.transport))
        self._in_order = asyncio.Lock()

    async def handle(self, method: str, params: Any) -> Any:
        if method == "baton/preview":
            return await self._preview(parsed(params, PreviewParams))
        if method == "baton/quitting":
            return QuittingResult(
                tuple(name for name, one in self.acp.opened.items() if one.handle.would_interrupt)
            )
        if method == "baton/focus":
            focus = parsed(params, FocusParams)
            opened = (self.acp.opened[name] for name in focus.session_ids if name in self.acp.opened)
            return focus_of(self._engine).report(focus.focused, [one.session.id for one in opened])
        if not method.startswith("acp/"):
            raise RpcError(METHOD_NOT_FOUND, f"Method not found: {method[:100]}")
        if method in ("acp/session/prompt", "acp/session/cancel"):
            async with self._in_order:  # a cancel must not overtake a prompt whose files are being read
                params = await self._with_context(params)
        return await self.acp.handle(method.removeprefix("acp/"), params)

    async def _with_context(self, params: Any) -> Any:
        match params:
            case {"prompt": [_, *_] as blocks, "_meta": {"baton": {"editor": dict(given)}}}:
                found = await context.attachments(parsed(given, EditorContext), self._engine)
                resources = ({"uri": quote(one.uri, safe="/:#"), "text": one.text} for one in found)
                return params | {
                    "prompt": [*blocks, *({"type": "resource", "resource": r} for r in resources)]
                }
        return params

    async def _preview(self, params: PreviewParams) -> PreviewResult:
        uri = params.uri
        if (path := real_path_of(uri)) is None:
            raise wire.bad_params(f"`uri` must name a file, and {uri[:200]!r} does not")
        document = self._documents.at(path)
        before = after = document.text if document else saved_text(path) or ""
        for waiting in list(self._annotations.waiting.values()):
            if params.approval_id not in (None, waiting.id):
                continue
            if path in waiting.by_path:
                placed = marks.place(waiting, path, after)
                after = hunks.apply(after, (mark.hunk for mark in placed if not mark.conflict))
            for item in (waiting.review.approval.items[number] for number in waiting.undecided):
                if isinstance(item, Create) and item.path == path:
                    after = hunks.with_lf(item.text)
                elif isinstance(item, Delete) and item.path == path:
                    after = ""
                elif isinstance(item, Move) and item.to == path:
                    after = saved_text(item.path) or ""
                elif isinstance(item, Replace) and item.path == path:
                    _, (old, new) = await replaced_texts(item, waiting.session.data)
                    after = new if old or new else after  # neither is text, or only the mode changes
        return PreviewResult(before, after)
