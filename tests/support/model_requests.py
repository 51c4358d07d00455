"""A request to the scripted model, read the same way in every dialect and checked as providers do."""

import hashlib
import json
import re
import time
from dataclasses import dataclass, field
from functools import cached_property


class Invalid(Exception):
    """A real provider would answer 400."""


@dataclass
class Call:
    id: str
    name: str
    arguments: str


@dataclass
class Message:
    role: str  # system, user, assistant or tool
    text: str = ""
    images: list = field(default_factory=list)  # base64
    calls: list = field(default_factory=list)
    answers: str = ""  # the call that a tool message is the result of
    thoughts: list = field(default_factory=list)  # (text, signature)


def signature(issuer, dialect, thought):
    return hashlib.sha256(f"{issuer} {dialect} {thought}".encode()).hexdigest()


class Request:
    def __init__(self, dialect, path, headers, data):
        self.at = time.perf_counter()
        self.dialect, self.path, self.data = dialect, path, data
        self.headers = {name.lower(): value for name, value in headers.items()}
        try:
            self.body = json.loads(data)
        except ValueError as error:
            raise Invalid(f"the body is not JSON: {error}") from error

    @property
    def key(self):
        named = self.headers.get("x-api-key") or self.headers.get("api-key")
        return named or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def model(self):
        return self.body.get("model")

    @cached_property
    def tools(self):
        """The names of the tools on offer."""
        tools = (
            tool for entry in self.body.get("tools") or () for tool in entry.get("tools", [entry])
        )  # namespaces
        return [tool.get("function", tool).get("name") for tool in tools]

    @cached_property
    def messages(self):
        read = {"openai": _chat, "anthropic": _anthropic, "responses": _responses}[self.dialect]
        try:
            return list(read(self.body))
        except (KeyError, TypeError, AttributeError) as error:
            raise Invalid(f"a message is malformed: {error!r}") from error

    def _texts(self, role):
        return [message.text for message in self.messages if message.role == role]

    @property
    def system(self):
        return "\n".join(self._texts("system"))

    @property
    def prompts(self):
        """The text of every user message, without Baton's own notes; `news` and `text` have those."""
        typed = (re.sub(r"(?s)\s*<note>.*?</note>\s*", "", text) for text in self._texts("user"))
        return list(filter(None, typed))

    @property
    def replies(self):
        return self._texts("assistant")

    @property
    def all_results(self):
        return self._texts("tool")

    @property
    def results(self):
        """The results of the latest reply that called tools, in the order of its calls."""
        calls = next((message.calls for message in reversed(self.messages) if message.calls), [])
        texts = {message.answers: message.text for message in self.messages}
        return [texts[call.id] for call in calls]

    @property
    def news(self):
        """All that the model is told since it last replied: results, notes and prompts."""
        start = max((n for n, m in enumerate(self.messages) if m.role in ("assistant", "system")), default=-1)
        return "\n".join(message.text for message in self.messages[start + 1 :])

    @property
    def images(self):
        return [image for message in self.messages for image in message.images]

    @property
    def text(self):
        """Everything in the conversation, the system prompt and the calls' arguments too."""
        return "\n".join(t for m in self.messages for t in (m.text, *(call.arguments for call in m.calls)))

    def check(self, issuer):
        _require(self.model or self.path.endswith(":streamRawPredict"), "no model is named")
        _require(len(set(self.tools)) == len(self.tools), "two tools have one name")
        talk = [message for message in self.messages if message.role != "system"]
        _require(talk and talk[-1].role != "assistant", "the conversation must end with the user or a result")
        if self.dialect == "anthropic":
            _require(self.body.get("max_tokens"), "max_tokens is required")
            _require("anthropic-version" in self.headers, "the anthropic-version header is required")
            _require(talk[0].role == "user", "the first message must be the user's")
        unanswered, known = set(), set()
        for message in talk:
            if message.role == "tool":
                _require(message.answers in unanswered, f"the result of {message.answers!r} follows no call")
                unanswered.remove(message.answers)
                continue
            _require(not unanswered, f"calls {sorted(unanswered)} have no result straight after them")
            _require(message.text.strip() or message.images or message.calls, f"empty {message.role} message")
            for call in message.calls:
                _require(call.id and call.id not in known, f"the call id {call.id!r} is empty or repeated")
                _require(_is_object(call.arguments), f"arguments are no JSON object: {call.arguments!r}")
                known.add(call.id)
                unanswered.add(call.id)
            for text, signed in message.thoughts if self.dialect != "openai" else ():
                _require(signed == signature(issuer, self.dialect, text), "reasoning has a bad signature")
        _require(not unanswered, f"calls {sorted(unanswered)} have no result")


def _require(condition, complaint):
    if not condition:
        raise Invalid(complaint)


def _is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except ValueError:
        return False


def _message(role, content, **more):
    message = Message("system" if role == "developer" else role, **more)
    _require(message.role in ("system", "user", "assistant", "tool"), f"unknown role {role!r}")
    if not isinstance(content, list):
        message.text = content or ""
        return message
    texts = []
    for block in content:
        if block["type"] in ("text", "input_text", "output_text"):
            _require(block["text"].strip(), "a text block is empty")
            texts.append(block["text"])
        elif block["type"] == "image":
            message.images.append(block["source"]["data"])
        else:
            url = block["image_url"]["url"] if block["type"] == "image_url" else block["image_url"]
            message.images.append(url.partition("base64,")[2])
    message.text = "\n".join(texts)
    return message


def _chat(body):
    for entry in body["messages"]:
        calls = [(call["id"], call["function"]) for call in entry.get("tool_calls") or ()]
        thought = entry.get("reasoning_content")
        yield _message(
            entry["role"],
            entry.get("content"),
            calls=[Call(id, function["name"], function["arguments"]) for id, function in calls],
            answers=entry.get("tool_call_id", ""),
            thoughts=[(thought, None)] if thought else [],
        )


def _anthropic(body):
    if body.get("system"):
        yield _message("system", body["system"])
    for entry in body["messages"]:
        role, content = entry["role"], entry["content"]
        _require(role in ("user", "assistant"), f"unknown role {role!r}")
        _require(content, f"empty {role} message")
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        rest, calls, thoughts = [], [], []
        for block in blocks:
            if block["type"] == "tool_result":
                _require(not rest, "tool results must come first in their message")
                yield _message("tool", block.get("content"), answers=block["tool_use_id"])
            elif block["type"] == "tool_use":
                calls.append(Call(block["id"], block["name"], json.dumps(block["input"])))
            elif block["type"] == "thinking":
                thoughts.append((block["thinking"], block["signature"]))
            else:
                rest.append(block)
        if rest or calls or thoughts:
            yield _message(role, rest, calls=calls, thoughts=thoughts)


def _responses(body):
    """One reply is several items here; they are gathered into one message."""
    messages = [Message("system", body["instructions"])] if body.get("instructions") else []
    items = body["input"]
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind = item.get("type", "message")
        if kind == "function_call_output":
            messages.append(_message("tool", item["output"], answers=item["call_id"]))
        elif kind == "message" and item["role"] != "assistant":
            messages.append(_message(item["role"], item["content"]))
        else:
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant"))
            if kind == "function_call":
                messages[-1].calls.append(Call(item["call_id"], item["name"], item["arguments"]))
            elif kind == "reasoning":
                text = "".join(part["text"] for part in item["summary"])
                messages[-1].thoughts.append((text, item.get("encrypted_content")))
            else:
                messages[-1].text += _message("assistant", item["content"]).text
    return messages
