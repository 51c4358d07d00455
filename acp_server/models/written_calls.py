"""Tool calls that a model wrote as text, because its server did not parse them.

Only a reply that is nothing but calls is taken at its word. A call beside prose, or in a code block, may be a
quotation, so it is never run.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from acp_server.messages import Attachment, Message, Reply, Text, ToolResult, ToolSpec, attachment_text

Written = tuple[str, dict[str, Any]]  # a tool's name and its arguments

_WRAPPERS = r"(?:minimax:|seed:)?tool_calls?|function_calls?|tool_use|tools"
# What stands between calls, and says nothing itself.
_BETWEEN = re.compile(rf"(?:\s|;|</?(?:{_WRAPPERS})>|\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call\|>)*")
_MARKUP = re.compile(
    r"^[ \t]*<(?:function=|invoke name=|\|python_tag\||\|tool_call|｜tool▁call|｜DSML｜)"
    r"|(?:^[ \t]*|(?<=[.:!] )|(?<=[.:!]))(?:<(?:minimax:|seed:)?(?:tool_calls?|function_calls?)>|\[TOOL_CALLS\])",
    re.MULTILINE,
)
_FENCED = re.compile(r"^[ \t]*(```+|~~~+)[^\n]*\n(.*?)(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_NAME = r"([\w.-]+)"
_ELEMENTS = tuple(
    (re.compile(start), re.compile(rf"\s*{argument}", re.DOTALL), re.compile(rf"\s*{end}"))
    for start, argument, end in (
        (rf"<function={_NAME}>", rf"<parameter={_NAME}>\n?(.*?)\n?</parameter>", "</function>"),
        (rf'<invoke name="{_NAME}">', rf'<parameter name="{_NAME}"[^>]*>(.*?)</parameter>', "</invoke>"),
        (_NAME, rf"<arg_key>{_NAME}</arg_key>\s*<arg_value>(.*?)</arg_value>", "</tool_call>"),
    )
)
_NAME_BEFORE_JSON = re.compile(rf"<function={_NAME}>\s*(?=\{{)|{_NAME}\[ARGS\]")
_JSON = json.JSONDecoder(strict=False)  # models put real line breaks in strings


def calls_in(text: str, tools: Sequence[ToolSpec]) -> list[tuple[str, str]]:
    """Names and JSON arguments, if the text is nothing but whole calls of these tools."""
    schemas, found, at = {tool.name: tool.parameters for tool in tools}, list[Written](), 0
    try:
        while (at := _skip(text, at)) < len(text):
            calls, at = _element(text, at, schemas) or _json(text, at)
            found += calls
    except (ValueError, RecursionError):
        return []
    if any(name not in schemas for name, _ in found):
        return []
    return [(name, json.dumps(arguments)) for name, arguments in found]


def looks_like_a_call(text: str, tools: Sequence[ToolSpec]) -> bool:
    """Whether the model may have meant to call a tool, in a reply that made no call."""
    text = text.strip()
    if (block := _FENCED.match(text)) and block.end() == len(text):
        return bool(calls_in(block[2], tools))
    prose = _FENCED.sub("", text)
    if _MARKUP.search(prose):
        return True
    start = re.search(r'^\[?\{\s*"(?:name|type|tool|function)"', prose, re.MULTILINE)
    return bool(start and calls_in(prose[start.start() :], tools))


def is_quoted(text: str, messages: Sequence[Message]) -> bool:
    """Whether the model only repeats what a prompt or a result showed it, perhaps with line numbers."""
    lines = [line.strip() for line in text.splitlines()]
    return any(all(line in shown for line in lines) for shown in _shown(messages))


def _shown(messages: Sequence[Message]) -> Iterator[str]:
    for message in messages:
        if isinstance(message, ToolResult):
            yield message.text
        elif not isinstance(message, Reply):
            yield from (block.text for block in message.content if isinstance(block, Text))
            yield from (attachment_text(block) for block in message.content if isinstance(block, Attachment))


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _element(text: str, at: int, schemas: dict[str, dict[str, Any]]) -> tuple[list[Written], int] | None:
    """A call in one of the XML forms: Qwen's, Claude's or GLM's."""
    for start, argument, end in _ELEMENTS:
        if not (opened := start.match(text, at)):
            continue
        properties, arguments, position = schemas.get(opened[1], {}).get("properties", {}), {}, opened.end()
        while given := argument.match(text, position):
            arguments[given[1]] = _typed(given[2], properties.get(given[1]))
            position = given.end()
        if closed := end.match(text, position):
            return [(opened[1], arguments)], closed.end()
    return None


def _typed(value: str, schema: Any) -> Any:
    """XML has only text, so the tool's schema says whether `10` is a number."""
    options = [schema, *schema.get("anyOf", ())] if isinstance(schema, dict) else []
    if not options or any(
        "string" in option.get("type", "") for option in options if isinstance(option, dict)
    ):
        return value
    try:
        return _JSON.decode(value.lower() if value in ("True", "False") else value)
    except ValueError:
        return value


def _json(text: str, at: int) -> tuple[list[Written], int]:
    if named := _NAME_BEFORE_JSON.match(text, at):
        arguments, end = _JSON.raw_decode(text, named.end())
        end += len("</function>") if text.startswith("</function>", end) else 0
        return [_call({"name": named[1] or named[2], "arguments": arguments})], end
    value, end = _JSON.raw_decode(text, at)
    if isinstance(value, dict) and value.keys() == {"tool_calls"}:
        value = value["tool_calls"]
    return [_call(each) for each in (value if isinstance(value, list) else [value])], end


def _call(value: Any) -> Written:
    match value:
        case {"function": dict(inner)}:
            return _call(inner)
        case {"name": str(name), **rest} | {"tool": str(name), **rest}:
            # Any other key, such as `description`, makes it a tool's definition and not a call.
            keys = rest.keys() - {"id", "type"}
            if len(keys) == 1 and keys <= {"arguments", "parameters", "args", "input"}:
                arguments = rest[keys.pop()]
                if isinstance(
                    arguments := _JSON.decode(arguments) if isinstance(arguments, str) else arguments, dict
                ):
                    return name, arguments
    raise ValueError("not a call")
