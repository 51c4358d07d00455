"""What a tool is, what it is given and what it returns."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct, field

from acp_server.events import Event, Seen
from acp_server.messages import Image, ToolKind, ToolSpec
from acp_server.plans import ApprovalKind, Grant, Item, NewError, Risk
from acp_server.settings import LanguageSettings, NetworkSettings
from acp_server.tools.resources import Resources
from acp_server.workspace.files.holders import Files
from acp_server.workspace.secrets.masking import Secrets

if TYPE_CHECKING:
    from acp_server.tools.change_set import ChangeSet
    from acp_server.workspace.draft.overlay import Overlay

A = TypeVar("A")
LONGEST_RESULT = 40_000  # characters


class ToolContext(Struct, frozen=True):
    call: str
    cwd: str
    roots: tuple[str, ...]
    home: Path
    scratch: Path  # the session's own folder for long output
    network: NetworkSettings
    files: Files
    resources: Resources  # the session's own, in this process
    shared: Resources  # those of all sessions in this process
    seen: Mapping[str, Seen]
    stored_text: Callable[[str], Awaitable[str]]
    environment: dict[str, str]  # for child processes, without keys
    show: Callable[[str], None]  # live output
    secrets: Secrets  # what this call must not show
    sandbox: bool = False  # whether commands run in the sandbox unless they ask to leave it
    languages: LanguageSettings = LanguageSettings()
    answer: str = ""  # the user's, to the question that `need` put
    overlay: "Overlay | None" = None  # the draft that sandboxed commands run on


class ToolOutput(Struct, frozen=True):
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()
    seen: tuple[Seen, ...] = ()
    texts: dict[str, str] = field(default_factory=dict)  # by digest, for `seen`
    events: tuple[Event, ...] = ()
    exit_code: int | None = None  # of a command that ran to its end


class Need(Struct, frozen=True):
    """What must be allowed before a call runs."""

    kind: ApprovalKind
    title: str
    summary: str
    items: tuple[Item, ...]
    risk: Risk = "low"
    changes: bool = False  # plan mode refuses it
    always_ask: bool = False  # no mode, grant or role allows it
    guarded: bool = False
    leaves_sandbox: bool = False  # a command that would otherwise run in it
    grants: tuple[Grant, ...] = ()  # having all of these allows it
    warnings: tuple[str, ...] = ()
    drafted: bool = False  # it changes only the session's draft
    bypasses_draft: bool = False  # a program that works on the real folder, and may change it
    unread: tuple[str, ...] = ()
    errors: tuple[NewError, ...] = ()
    remarks: tuple[str, ...] | None = None  # what the summary says besides the command


class Tool(Struct, Generic[A], frozen=True):
    """A tool either runs, or plans changes to files, which are applied once they are accepted."""

    spec: ToolSpec
    arguments: type[A]
    kind: ToolKind
    title: Callable[[A], str]
    run: Callable[[ToolContext, A], Awaitable[ToolOutput]] | None = None
    need: Callable[[ToolContext, A], Need | None] | None = None
    plan: "Callable[[ChangeSet, A], Awaitable[None]] | None" = None
    path: Callable[[A], str] | None = None  # where editors can jump to
    parallel: bool = False
    # In place of `plan`: the calls that this one stands for. They are planned all or none, under their own rules.
    parts: "Callable[[A], Sequence[Part]] | None" = None

    @property
    def changes_files(self) -> bool:
        return bool(self.plan or self.parts)


class Part(NamedTuple):
    tool: Tool[Any]
    arguments: Any


def describe(name: str, arguments: type[Struct]) -> ToolSpec:
    """The spec of a tool, from its arguments' class and that class's docstring."""
    (_,), definitions = msgspec.json.schema_components([arguments], ref_template="{name}")
    schema = _lean(definitions[arguments.__name__], definitions)
    return ToolSpec(name, " ".join(schema.pop("description").split()), schema)


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """The schema without references, which some providers refuse, and without words that only cost tokens."""
    schema = definitions[schema["$ref"]] if "$ref" in schema else schema
    lean = {key: value for key, value in schema.items() if key not in ("title", "default")}
    if "enum" in lean:
        lean["type"] = "string"
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    if "properties" in lean:
        lean["properties"] = {name: _lean(field, definitions) for name, field in lean["properties"].items()}
    return lean
