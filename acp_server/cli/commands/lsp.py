"""Show waiting approvals as code actions in any editor, over LSP on standard input and output."""

import gc
from argparse import SUPPRESS, ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help=SUPPRESS)  # some clients always add it


async def run(args: Namespace) -> int:
    from acp_server.acp import stdio
    from acp_server.acp.json_lines import LARGEST_MESSAGE
    from acp_server.agent.engine import Engine
    from acp_server.cli.desktop_path import extend_path

    async with stdio.channel(LARGEST_MESSAGE) as (reader, writer), Engine(args.home) as engine:
        extend_path(args.home, engine.tasks)
        # lsprotocol makes over 500 classes that live for good; searching them for garbage only delays the editor.
        gc.disable()
        from acp_server.lsp.server import serve

        gc.freeze()
        gc.enable()
        return await serve(engine, reader, writer)
