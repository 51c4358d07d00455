"""List, search, export and manage sessions."""

from acp_server.cli.main import Parser
from acp_server.cli.manage import options
from acp_server.cli.manage.options import SESSION_HELP, AddAction, add_filters, add_json, add_limit, words

run = options.run_action


def configure(parser: Parser) -> None:
    add = options.actions(parser)
    _add_reports(add)
    _add_changes(add)
    _add_transfers(add)


def _add_reports(add: AddAction) -> None:
    listing = add("list", "session_reports.list_sessions", "List the latest sessions")
    listing.add_argument("--archived", action="store_true", help="list archived sessions instead")
    show = add("show", "session_reports.show", "Show a session's details and its last exchanges")
    show.add_argument("session", type=words, help=SESSION_HELP)
    search = add("search", "session_reports.search_sessions", "Search titles, prompts and replies")
    search.add_argument("query", nargs="+", help="words, all in one message; double quotes keep a phrase")
    stats = add(
        "stats", "session_reports.show_stats", "Count sessions and messages, and show the store's size"
    )
    for parser in (listing, search):
        add_filters(parser)
        add_limit(parser)
    for parser in (listing, show, search, stats):
        add_json(parser)


def _add_changes(add: AddAction) -> None:
    rename = add("rename", "session_changes.rename", "Set a session's title")
    rename.add_argument("session", type=words, help=SESSION_HELP)
    rename.add_argument("title", nargs="+", type=words, help="the new title")
    move = add("move", "session_changes.move", "Pin a session to another folder")
    move.add_argument("session", type=words, help=SESSION_HELP)
    move.add_argument("folder", type=words, metavar="DIR", help="its new root")
    for name, flag, about in (
        ("pin", "pinned", "Keep sessions from being swept or pruned"),
        ("unpin", "pinned", "Let sessions be swept and pruned again"),
        ("archive", "archived", "Hide sessions from lists"),
        ("unarchive", "archived", "Bring archived sessions back"),
    ):
        parser = add(name, "session_changes.set_flag", about)
        parser.add_argument("sessions", nargs="+", type=words, metavar="session", help=SESSION_HELP)
        parser.set_defaults(flag=flag, value=not name.startswith("un"))
    delete = add("delete", "session_changes.delete", "Delete sessions for good")
    delete.add_argument("sessions", nargs="+", type=words, metavar="session", help=SESSION_HELP)
    prune = add(
        "prune", "session_changes.prune", "Delete old sessions that are idle and have no pin or draft"
    )
    about = "last active before this: days, 12h, 2w or a date (default: 90)"
    prune.add_argument("--older-than", type=options.moment, default="90", metavar="AGE", help=about)
    add_filters(prune)
    prune.add_argument("--archived", action="store_true", help="only archived sessions")
    prune.add_argument("--dry-run", action="store_true", help="list them and delete nothing")
    for parser in (delete, prune):
        parser.add_argument("-y", "--yes", action="store_true", help="do not ask first")
        add_json(parser)


def _add_transfers(add: AddAction) -> None:
    export = add("export", "session_transfer.export", "Write sessions as Markdown or JSONL")
    export.add_argument("sessions", nargs="*", type=words, metavar="session", help=SESSION_HELP)
    export.add_argument("--all", action="store_true", help="every session, archived ones too")
    add_filters(export)
    about = "default: by the file's ending, else markdown for named sessions and jsonl otherwise"
    export.add_argument("--format", choices=("markdown", "jsonl"), type=str.lower, help=about)
    export.add_argument("-o", "--output", metavar="FILE", help="a new file to write (default: stdout)")
    importing = add(
        "import", "session_transfer.import_sessions", "Read a JSONL export or the state.db of Hermes"
    )
    importing.add_argument("file", metavar="FILE", help="the file, or - for JSONL on stdin")
    about = "the root for sessions of Hermes that have no folder (default: an empty one in the home)"
    importing.add_argument("--in", dest="folder", type=words, metavar="DIR", help=about)
    add_json(importing)
