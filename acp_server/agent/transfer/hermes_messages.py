"""The messages of Hermes, which are in OpenAI's chat format, as ours."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from acp_server.messages import (
    Block,
    Image,
    Message,
    Reply,
    Text,
    ToolCall,
    ToolResult,
    UserMessage,
    typed_text,
)
from acp_server.store.hermes import MessageRecord

_STRUCTURED = "\0json:"
_SUMMARY = re.compile(r"(?:\A|SUMMARY BELOW\]\s*)\[CONTEXT (?:COMPACTION|SUMMARY)")


def is_summary(record: MessageRecord) -> bool:
    return record.role in ("user", "assistant") and bool(_SUMMARY.search(text_of(record)))


def text_of(record: MessageRecord) -> str:
    return typed_text(_blocks(record.content))


def identity(record: MessageRecord) -> tuple[str, str]:
    """What stays the same when compaction copies a message, and shortens its arguments or its result."""
    calls = " ".join(name for name, _, _ in _calls(record))
    return record.role, record.tool_call_id or calls or text_of(record)[:200]


def parsed(text: str) -> Any:
    """JSON, or None. Half a surrogate pair, which Hermes lets through, cannot be stored."""
    try:
        return json.loads(json.dumps(json.loads(text), ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError):
        return None


@dataclass
class MessageConverter:
    """Gives each call of a session an id of its own: some servers reuse theirs, or send none."""

    used: set[str] = field(default_factory=set)
    unanswered: list[tuple[str, str]] = field(default_factory=list)  # Hermes's id, and ours

    def message(self, record: MessageRecord) -> Message | None:
        blocks = _blocks(record.content)
        if record.role == "user":
            return UserMessage(blocks or (Text("(empty)"),))
        if record.role == "assistant":
            self.unanswered = []
            return Reply(typed_text(blocks), record.reasoning, tuple(self._call(*c) for c in _calls(record)))
        answered = next((ids for ids in self.unanswered if ids[0] in (record.tool_call_id, "")), None)
        if record.role != "tool" or answered is None:
            return None
        self.unanswered.remove(answered)
        images = tuple(block for block in blocks if isinstance(block, Image))
        return ToolResult(answered[1], typed_text(blocks), images=images)

    def _call(self, theirs: str, name: str, arguments: str) -> ToolCall:
        ours = theirs or "call"
        while ours in self.used:
            ours += f"_{len(self.used)}"
        self.used.add(ours)
        self.unanswered.append((theirs, ours))
        return ToolCall(ours, name, arguments, title=name)


def paired(messages: list[Message]) -> tuple[Message, ...]:
    """The messages without calls that lack a result, or results that are not right after their call."""
    kept: list[Message] = []
    for index, message in enumerate(messages):
        if isinstance(message, Reply):
            results: dict[str, ToolResult] = {}
            for later in messages[index + 1 : index + 1 + len(message.calls)]:
                if not isinstance(later, ToolResult):
                    break
                results[later.call] = later
            calls = tuple(call for call in message.calls if call.id in results)
            if message.text or calls:
                kept += [Reply(message.text, message.thought, calls), *(results[call.id] for call in calls)]
        elif isinstance(message, UserMessage):
            kept.append(message)
    return tuple(kept)


def _dicts(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


def _calls(record: MessageRecord) -> list[tuple[str, str, str]]:
    calls = []
    for call in _dicts(parsed(record.tool_calls)) if record.tool_calls else ():
        function = (_dicts(call.get("function")) or [call])[0]
        arguments = function.get("arguments", {})
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        calls.append((str(call.get("id") or ""), str(function.get("name") or "unnamed"), text))
    return calls


def _blocks(content: str) -> tuple[Block, ...]:
    if not content.startswith(_STRUCTURED):
        return (Text(content),) if content.strip() else ()
    value = parsed(content.removeprefix(_STRUCTURED))
    blocks: list[Block] = []
    for part in _dicts(value.get("content", value) if isinstance(value, dict) else value):
        image = part.get("image_url")
        url = str(image.get("url") if isinstance(image, dict) else image)
        if data := re.match(r"data:(image/[\w.+-]+);base64,", url):
            blocks.append(Image(data[1], url[data.end() :]))
        else:
            blocks.append(Text(f"[image: {url}]" if image else str(part.get("text") or json.dumps(part))))
    return tuple(blocks) or (Text(content.removeprefix(_STRUCTURED)),)
