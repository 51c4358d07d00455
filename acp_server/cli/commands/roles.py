"""List and show roles. Your own are roles/NAME.toml in the home."""

from acp_server.cli.main import Parser
from acp_server.cli.manage import options

run = options.run_action


def configure(parser: Parser) -> None:
    add = options.actions(parser)
    options.add_json(add("list", "role_commands.list_roles", "List the shipped roles and your own"))
    show = add("show", "role_commands.show", "Show a role's model, rules and prompt")
    show.add_argument("role_name", metavar="NAME", help="as `list` shows it")
    options.add_json(show)
