"""List and revoke what was allowed with "always"."""

from acp_server.cli.main import Parser
from acp_server.cli.manage import options

run = options.run_action


def configure(parser: Parser) -> None:
    add = options.actions(parser)
    listing = add("list", "grant_commands.list_grants", "List the grants of every workspace")
    options.add_workspace(listing)
    options.add_json(listing)
    revoke = add("revoke", "grant_commands.revoke", "Take grants back, in open sessions too")
    revoke.add_argument("grants", nargs="*", type=options.count, metavar="ID", help="as `list` shows it")
    options.add_workspace(revoke)
    revoke.add_argument("--all", action="store_true", help="every grant")
