"""Show what was proposed, who decided and why, and what came of it. The latest comes first."""

from argparse import ArgumentParser
from typing import get_args

from acp_server.cli.manage import options
from acp_server.plans import ApprovalKind, Result, Verdict

run = options.run_action


def configure(parser: ArgumentParser) -> None:
    parser.set_defaults(action="audit_command.show_trail")
    parser.add_argument("--session", type=options.words, help=f"only this one: {options.SESSION_HELP}")
    options.add_workspace(parser)
    about = "only from then on: days, 12h, 2w or a date"
    parser.add_argument("--since", type=options.moment, default=0, metavar="AGE", help=about)
    parser.add_argument("--kind", choices=get_args(ApprovalKind), help="only this kind")
    statuses = ("waiting", *get_args(Verdict), *get_args(Result))
    parser.add_argument("--status", choices=statuses, help="only those with such a decision or result")
    parser.add_argument("--by", metavar="WHO", help="only those decided by this surface, mode, role or grant")
    options.add_limit(parser)
    options.add_json(parser)
