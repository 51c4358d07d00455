"""List, show and answer approvals, whichever editor, terminal or chat raised them."""

from acp_server.cli.main import Parser
from acp_server.cli.manage import options
from acp_server.cli.manage.options import add_json, words

run = options.run_action


def configure(parser: Parser) -> None:
    add = options.actions(parser)
    listing = add("list", "approval_commands.list_waiting", "List the approvals that wait")
    options.add_workspace(listing)
    add_json(listing)
    show = add("show", "approval_commands.show", "Show an approval's plan, hunk by hunk")
    accept = add("accept", "approval_commands.answer", "Accept an approval, or answer a question")
    reject = add("reject", "approval_commands.answer", "Reject an approval")
    for action in (show, accept, reject):
        action.add_argument("approval", type=words, help="its id, or the start of it")
        add_json(action)
    for action in (accept, reject):
        about = "only these hunks, numbered as `show` does: 2, or 1,3"
        action.add_argument("--hunk", action="extend", type=_numbers, metavar="N", help=about)
        action.add_argument("--reason", type=words, default="", help="for the record, and for the model")
    accept.add_argument("answer", nargs="*", type=words, help="to a question: a choice's number, or words")
    accept.add_argument("--always", action="store_true", help="allow the like in this workspace from now on")
    accept.set_defaults(accept=True)
    reject.set_defaults(accept=False, always=False, answer=[])
    edit = add(
        "edit", "hunk_actions.edit", "Edit a hunk or settle its conflict in $EDITOR; saving accepts it"
    )
    comment = add("comment", "hunk_actions.comment", "Have one hunk redone, while the rest keep waiting")
    for action in (edit, comment):
        action.add_argument("approval", type=words, help="its id, or the start of it")
        action.add_argument("--hunk", type=options.count, metavar="N", help="numbered as `show` does")
    comment.add_argument("comment", nargs="+", type=words, help="what should be different")
    changes = add("changes", "hunk_actions.changes", "Put a session's applied changes up to keep or revert")
    changes.add_argument(
        "session", nargs="?", default="latest", type=words, help="the latest, if none is named"
    )
    changes.add_argument("--all", action="store_true", help="of all its turns, and not only the last")


def _numbers(text: str) -> list[int]:
    return [options.count(part.strip()) for part in text.split(",")]
