"""Writes the JSON Schemas beside this file from the types that Baton itself uses.

Run `python -m protocol.generate` after changing one of them. A definition is named after its class.
"""

import json
from pathlib import Path
from typing import Any

import attrs
import msgspec

from acp_server import events
from acp_server.acp import extensions, task_methods, views, wire
from acp_server.acp.wire import Params
from acp_server.agent.door.views.draft import WaitingDraft
from acp_server.agent.door.views.ending import Ending
from acp_server.agent.door.views.usage import UsageView
from acp_server.cli.commands.chat import Report
from acp_server.errors import Kind
from acp_server.lsp import messages
from acp_server.plans import Risk
from acp_server.resident.address import GREETING, Greeting

FOLDER = Path(__file__).parent
Schema = dict[str, Any]


class ErrorData(Params, frozen=True):
    """The `data` of an error. `root` comes with the refusal to open another workspace's session."""

    summary: str
    reason: str
    next: str
    kind: Kind
    root: str = ""


class ReplyExtras(Params, frozen=True):
    """`_meta.baton` of the replies to `session/load`, `session/resume` and `session/prompt`."""

    root: str = ""
    switch_to: str = ""
    prefill: str = ""
    turn: str = ""
    stop: events.Stop = "completed"
    text: str = ""
    denied: tuple[views.ApprovalView, ...] = ()
    draft: WaitingDraft | None = None
    usage: UsageView | None = None
    ending: Ending | None = None


class UpdateExtras(Params, frozen=True):
    """`_meta.baton` of an update: `edit` when a call has changed a file, `ending` when a turn ends early, and
    the session's `usage` with a usage update."""

    edit: events.EditOutcome | None = None
    usage: UsageView | None = None
    edit_text: str = ""
    turn: str = ""  # the turn that this prompt began
    asked: str = ""  # a plan or a question, in Markdown
    remark: str = ""  # the user's answer, or their reason for rejecting
    moves: dict[str, str] = msgspec.field(default_factory=dict)  # where files are to go
    topic: str = ""
    rewound_to: str = ""
    ending: Ending | None = None


class PermissionExtras(Params, frozen=True):
    """`_meta.baton` of `session/request_permission`."""

    approval: str
    risk: Risk


class DiffExtras(Params, frozen=True):
    """`_meta.baton` of a diff in a tool call's content. `line` counts from 1."""

    line: int


class AliveParams(Params, frozen=True):
    """An unattended turn so far."""

    session_id: str
    turn: str
    text: str
    denied: tuple[views.ApprovalView, ...]


def _attrs_messages() -> list[type]:
    return [shape for shape in vars(messages).values() if isinstance(shape, type) and attrs.has(shape)]


def _use_wire_names(definition: Schema) -> None:
    """msgspec describes attrs classes too, but does not know that the converter renames their fields."""
    definition["properties"] = {messages.wire_name(k): v for k, v in definition["properties"].items()}
    definition["required"] = [messages.wire_name(name) for name in definition["required"]]


def _schema(
    title: str, root: Any = None, methods: Schema | None = None, others: tuple[Any, ...] = ()
) -> Schema:
    """`methods` gives each one's receiver, parameters and result."""
    shapes = [shape for _, *pair in (methods or {}).values() for shape in pair if shape]
    shapes += [*others, *([root] if root else [])]
    references, definitions = msgspec.json.schema_components(shapes, ref_template="#/$defs/{name}")
    for message in _attrs_messages():
        if definition := definitions.get(message.__name__):
            _use_wire_names(definition)
    reference = dict(zip(shapes, references, strict=True))
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    described = {
        name: {"receiver": receiver, "params": reference[params]}
        | ({"result": reference[result]} if result else {})
        for name, (receiver, params, result) in (methods or {}).items()
    }
    top = reference[root] if root else {"x-methods": described}
    return schema | top | {"$defs": dict(sorted(definitions.items()))}


def schemas() -> dict[str, Schema]:
    acp: Schema = {
        name: ("agent", params, result) for name, (params, result, _) in extensions.REQUESTS.items()
    }
    acp["_baton/status"] = ("client", views.StatusView, None)
    acp["_baton/sessions_changed"] = ("client", Params, None)
    acp["_baton/tasks_changed"] = ("client", task_methods.TaskList, None)
    acp["_baton/alive"] = ("client", AliveParams, None)
    acp[GREETING] = ("client", Greeting, None)
    in_acp_messages = (wire.Extras, ReplyExtras, UpdateExtras, PermissionExtras, DiffExtras, ErrorData)
    sides = (("server", messages.TO_SERVER), ("client", messages.TO_CLIENT))
    lsp = {name: (side, *shapes) for side, table in sides for name, shapes in table.items()}
    in_standard_messages = (messages.InitializationOptions, messages.EditorContext, messages.AnswerArguments)
    return {
        "acp": _schema("Baton's additions to ACP", methods=acp, others=in_acp_messages),
        "lsp": _schema("Baton's additions to LSP", methods=lsp, others=in_standard_messages),
        "events": _schema("An event of a session's log", events.Event),
        "chat": _schema("The output of baton chat --json", Report),
    }


def files() -> dict[Path, str]:
    return {
        FOLDER / f"{name}.schema.json": json.dumps(schema, indent=2, ensure_ascii=False) + "\n"
        for name, schema in schemas().items()
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
