"""Watch Baton fix a failing test in a draft of a scratch project, with a scratch home.

It uses your model if one is set up, and otherwise plays scripted replies. All else is real.
"""

from argparse import ArgumentParser, Namespace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scripted", action="store_true", help="play scripted replies even if a model is set up"
    )


async def run(args: Namespace) -> int:
    from acp_server.cli.demo.stage import lend_sign_in, set_stage
    from acp_server.cli.demo.story import tell

    with set_stage(args.home, scripted=args.scripted) as stage:
        if stage.model:
            await lend_sign_in(args.home, stage.home)
        await tell(stage)
    return 0
