"""`baton roles list` and `show`."""

import sys
from argparse import Namespace
from pathlib import Path

from acp_server.agent.context import roles
from acp_server.cli.main import error_block
from acp_server.cli.manage import output
from acp_server.errors import BatonError
from acp_server.events import Role
from acp_server.store.database import Store


def _as_json(role: Role, path: Path) -> dict[str, object]:
    texts = {name: getattr(role, name) for name in ("name", "description", "model", "prompt")}
    return texts | {"tools": dict(role.tools), "commands": dict(role.commands), "path": str(path)}


async def list_roles(args: Namespace, _: Store) -> int:
    """A broken file is named, after the roles that work."""
    found, problems = [], []
    for name, path in roles.files(args.home).items():
        try:
            found.append((roles.load(args.home, name), path))
        except BatonError as error:
            problems.append(error)
    if args.json:
        output.print_json([_as_json(role, path) for role, path in found])
    else:
        cells = [
            (role.name, "yours" if path.parent == args.home / "roles" else "shipped", role.description)
            for role, path in found
        ]
        output.table(("Role", "From", "Description"), cells, flexible=("Description",))
    sys.stdout.flush()
    for problem in problems:
        print(f"\n{error_block(problem)}", file=sys.stderr)
    return 1 if problems else 0


async def show(args: Namespace, _: Store) -> None:
    role = roles.load(args.home, args.role_name)
    path = roles.files(args.home)[role.name]
    if args.json:
        output.print_json(_as_json(role, path))
        return
    output.facts({"Role": role.name, "About": role.description, "Model": role.model, "File": path})
    for heading, rules in (("Tool", role.tools), ("Command", role.commands)):
        if rules:
            print()
            output.table((heading, "Rule"), rules)
    if role.prompt:
        output.say(f"\n{role.prompt}")
