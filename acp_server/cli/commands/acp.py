"""Serve an editor over the Agent Client Protocol, on standard input and output."""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--setup", action="store_true", help="run `baton setup` instead; editors ask for this"
    )


def run(args: Namespace) -> int:
    if args.setup:
        from acp_server.cli.main import dispatch

        return dispatch(["setup", "--home", str(args.home)])
    import asyncio

    return asyncio.run(_serve(args))


async def _serve(args: Namespace) -> int:
    from acp_server.acp import stdio
    from acp_server.acp.json_lines import LARGEST_MESSAGE
    from acp_server.acp.serving import serve
    from acp_server.agent.engine import Engine
    from acp_server.cli.desktop_path import extend_path

    async with stdio.channel(LARGEST_MESSAGE) as (reader, writer), Engine(args.home) as engine:
        extend_path(args.home, engine.tasks)
        await serve(engine, reader, writer)
    return 0
