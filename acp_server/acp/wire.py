"""The parameters of ACP's requests, and Baton's additions to them. Unknown fields are passed over."""

import os
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Struct, field

from acp_server.acp.path_aliases import PathAliases
from acp_server.errors import BatonError
from acp_server.events import Mode, Unattended
from acp_server.messages import IMAGE_TYPES, LARGEST_IMAGE, Attachment, Block, Image, Text, checked_image
from acp_server.settings import McpServer

T = TypeVar("T")


class Params(Struct, frozen=True, rename="camel", kw_only=True):
    pass


class Extras(Params, frozen=True):
    """`_meta.baton`. Each method reads the fields that docs/protocol.md gives it."""

    panel: bool = False
    repin: bool = False
    source: str = "acp"
    role: str = ""
    model: str = ""
    title: str = ""
    prompt_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{12}$", max_length=12)] | None = None
    steer: bool = False
    wait: bool = False
    literal: bool = False
    background: bool = False
    mode: Mode | None = None
    unattended: Unattended | None = None
    environment: dict[str, str] | None = None


class Meta(Params, frozen=True):
    baton: Extras = Extras()


class RequestParams(Params, frozen=True, kw_only=True):
    meta: Meta | None = field(default=None, name="_meta")

    @property
    def extras(self) -> Extras:
        return (self.meta or _NO_META).baton


_NO_META = Meta()


class Initialize(RequestParams, frozen=True):
    protocol_version: int
    client_capabilities: dict[str, Any] | None = None
    client_info: dict[str, Any] | None = None

    def offers(self, *path: str) -> bool:
        value: Any = self.client_capabilities
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value is not None and value is not False


class Authenticate(RequestParams, frozen=True):
    method_id: str


class Pair(Params, frozen=True):
    name: str
    value: str


class McpServerParams(Params, frozen=True):
    name: str
    type: str = "stdio"
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[Pair, ...] = ()
    url: str = ""
    headers: tuple[Pair, ...] = ()

    def settings(self) -> McpServer:
        env, headers = ({pair.name: pair.value for pair in pairs} for pairs in (self.env, self.headers))
        return McpServer(self.command, self.args, env, self.url, headers)


class SystemPrompt(Params, frozen=True):
    mode: str
    content: tuple[dict[str, Any], ...]

    def text(self) -> str:
        blocks = [block(entry) for entry in self.content]
        if (
            self.mode not in ("append", "override")
            or not blocks
            or not all(isinstance(b, Text) for b in blocks)
        ):
            raise bad_params(
                "systemPrompt takes the mode `append` or `override`, and one or more text blocks"
            )
        return "\n\n".join(entry.text for entry in blocks if isinstance(entry, Text))


class NewSession(RequestParams, frozen=True, kw_only=True):
    cwd: str
    additional_directories: tuple[str, ...] | None = None
    mcp_servers: tuple[McpServerParams, ...] | None = None
    system_prompt: SystemPrompt | None = None

    @property
    def aliases(self) -> PathAliases:
        return PathAliases([self.cwd, *(self.additional_directories or ())])


class LoadSession(NewSession, frozen=True):
    session_id: str


class ListSessions(RequestParams, frozen=True):
    cwd: str | None = None
    cursor: str | None = None


class InSession(RequestParams, frozen=True):
    session_id: str


class PromptParams(InSession, frozen=True):
    prompt: tuple[dict[str, Any], ...]


class SetMode(InSession, frozen=True):
    mode_id: str


class SetOption(InSession, frozen=True):
    config_id: str
    value: str


class SetTitle(InSession, frozen=True):
    title: str


def bad_params(reason: str) -> BatonError:
    return BatonError("Invalid parameters", reason, kind="usage")


def parsed(params: Any, shape: type[T]) -> T:
    try:
        return msgspec.convert({} if params is None else params, shape)
    except msgspec.ValidationError as error:
        raise bad_params(str(error)) from error


def absolute(path: str, name: str = "cwd") -> str:
    if not os.path.isabs(path) or "\0" in path:
        raise bad_params(f"`{name}` must be an absolute path, and {path!r} is not")
    return path


def block(content: dict[str, Any]) -> Block:
    match content:
        case {"type": "text", "text": str(text)}:
            return Text(text)
        case {"type": "resource_link", "uri": str(uri)}:
            return Attachment(uri)
        case {"type": "resource", "resource": {"uri": str(uri), "text": str(text)}}:
            return Attachment(uri, text)
        case {"type": "image", "data": str(data)}:
            return _image(data)
        case {"type": "resource", "resource": {"mimeType": str(mime), "blob": str(data)}} if (
            mime in IMAGE_TYPES
        ):
            return _image(data)
        case {"type": "resource", "resource": {"uri": str(uri), "blob": str()}}:
            return Attachment(uri)
    raise bad_params(f"a content block of type {content.get('type')!r} is not supported, or lacks a field")


def _image(data: str) -> Image:
    if (image := checked_image(data)) is None:
        raise bad_params(
            f"an image is PNG, JPEG, GIF or WebP in base64, of at most {LARGEST_IMAGE * 3 // 4:,} bytes"
        )
    return image
