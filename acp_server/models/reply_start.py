"""The start of a reply's text, which may turn out to be reasoning in tags or a call written as text."""

from collections.abc import Callable

_REASONING_TAGS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "[THINK]": "[/THINK]",
}
# Without white space.
_CALL_STARTS = (
    *("<tool_call", "<tool_use>", "<tools>", "<function=", "<function_call", "<invokename="),
    *("<minimax:tool_call>", "<seed:tool_call>", "<|python_tag|>", "<|tool_call|>", "[TOOL_CALLS]"),
    *('{"name"', '[{"name"', '{"tool"', '{"tool_calls"', '{"function"', '{"type":"function"', '{"arguments"'),
)
_LONGEST_START = 200


class ReplyStart:
    """Holds text back only until it is known to be prose. Tags later in the text are the text's own."""

    def __init__(self, think: Callable[[str], None], may_call: bool) -> None:
        self.written: list[str] = []  # all of a text that began like a call
        self._think = think
        self._starts = (*_REASONING_TAGS, *(_CALL_STARTS if may_call else ()))
        self._held = self._closing_tag = ""
        self._has_reasoned = False

    def feed(self, text: str) -> str:
        """The prose so far, once it is known to be prose; from then on the caller has no need of this."""
        if self.written:
            self.written.append(text)
            return ""
        self._held += text
        while not self._closing_tag or self._reason():
            start = self._held.lstrip()
            if tag := next((tag for tag in _REASONING_TAGS if start.startswith(tag)), None):
                self._held, self._closing_tag = start.removeprefix(tag), _REASONING_TAGS[tag]
                continue
            bare = "".join(start[:_LONGEST_START].split())
            if bare.startswith(_CALL_STARTS) and bare.startswith(self._starts):
                self.written, self._held = [start], ""
            elif len(self._held) > _LONGEST_START or not any(each.startswith(bare) for each in self._starts):
                return self.rest()
            break
        return ""

    def rest(self) -> str:
        """What is still held back."""
        held, self._held = self._held, ""
        if self._closing_tag:
            self._think(held)
            return ""
        return "".join(self.written) + (held.lstrip() if self._has_reasoned else held)

    def _reason(self) -> bool:
        """Passes reasoning on, and says whether it has ended."""
        thought, closed, after = self._held.partition(self._closing_tag)
        if closed:
            self._closing_tag, self._has_reasoned = "", True
        elif (at := thought.rfind(self._closing_tag[0])) >= 0 and self._closing_tag.startswith(thought[at:]):
            thought, after = thought[:at], thought[at:]
        self._held = after
        self._think(thought)
        return bool(closed)
