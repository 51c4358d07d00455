"""The cattrs converter that every LSP message goes through, lsprotocol's and our own."""

from collections.abc import Callable, Iterator
from enum import EnumType
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import attrs
import cattrs
import msgspec
from cattrs.gen import make_dict_structure_fn, override
from lsprotocol import converters, types
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage

from acp_server.acp.wire import bad_params
from acp_server.lsp.messages import LspModel, wire_name

T = TypeVar("T")
Hook = Callable[[Any, Any], Any]


@cache
def converter() -> cattrs.Converter:
    # Detailed errors double the code that is generated for each class while the editor waits.
    made = converters.get_converter(cattrs.Converter(detailed_validation=False))
    for kind in vars(types).values():
        if isinstance(kind, EnumType):
            made.register_structure_hook(kind, _known_or_raw)
    made.register_structure_hook_factory(is_message, _strict_hook)
    # The views that panels share with ACP clients are msgspec's.
    made.register_unstructure_hook(msgspec.Struct, msgspec.to_builtins)
    # ACP's messages are plain JSON already, and walking each streamed chunk again would only cost time.
    for envelope in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
        made.register_unstructure_hook(envelope, lambda message: attrs.asdict(message, recurse=False))
    return made


def parsed(value: Any, shape: type[T]) -> T:
    """Raises a BatonError that names each bad field."""
    try:
        return converter().structure({} if value is None else value, shape)
    except (cattrs.BaseValidationError, msgspec.ValidationError) as error:
        raise bad_params("; ".join(_problems(error, "$"))) from error


def is_message(kind: Any) -> bool:
    return isinstance(kind, type) and get_origin(kind) is None and issubclass(kind, LspModel)


def _known_or_raw(value: Any, kind: Any) -> Any:
    """LSP's enumerations grow, and a value that we do not know must not fail its message."""
    return next((member for member in kind if member.value == value), value)


def _strict_hook(shape: type[Any]) -> Hook:
    """Left to itself, cattrs would take 5 for "5", "no" for true, and a string for a list of letters."""
    fields: dict[str, Any] = {
        field.name: override(rename=wire_name(field.name), struct_hook=_field_hook(field.type))
        for field in attrs.fields(shape)
    }
    structure = make_dict_structure_fn(shape, converter(), _cattrs_detailed_validation=True, **fields)
    return lambda value, _: structure(msgspec.convert(value, dict), shape)


def _field_hook(kind: Any) -> Hook:
    if get_origin(kind) is tuple and is_message(item := get_args(kind)[0]):
        return lambda value, _: tuple(
            converter().structure(one, item) for one in msgspec.convert(value, list)
        )
    return lambda value, _: msgspec.convert(value, kind)


def _problems(error: Exception, path: str) -> Iterator[str]:
    """Like `cattrs.transform_error`, but with the names that fields have on the wire."""
    if isinstance(error, cattrs.ClassValidationError):
        for cause, field in error.group_exceptions()[0]:
            yield from _problems(cause, f"{path}.{wire_name(field.name)}")
    else:
        yield f"{'Missing field' if isinstance(error, KeyError) else error} - at `{path}`"
