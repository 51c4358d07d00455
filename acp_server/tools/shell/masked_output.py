"""Masking a command's output as it comes, wherever its chunks happen to end."""

import codecs
from collections.abc import Callable

from acp_server.workspace.secrets import shapes
from acp_server.workspace.secrets.masking import Secrets, replaced

_MOST_HELD = 8192  # characters; no token is longer, nor any private key
_HARMLESS_START = 3  # characters of a known value


class MaskedOutput:
    """Holds back only what may be the start of a secret, so prompts and progress dots still show at once."""

    def __init__(self, secrets: Secrets, pass_on: Callable[[bytes], None]) -> None:
        self._secrets, self._pass_on = secrets, pass_on
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._before = ""  # passed on already, but needed to recognise what follows
        self._held = ""

    def add(self, data: bytes, final: bool = False) -> None:
        done = len(self._before)
        text = self._before + self._held + self._decoder.decode(data, final)
        line = text.rfind("\n") + 1
        opening = self._opening(text, line)
        spans = self._secrets.spans(text)
        cut = len(text)
        if not final and (opening or self._may_go_on(text[max(line, cut - _MOST_HELD) :])):
            cut = max(line, done, cut - _MOST_HELD)
            cut = next(
                (max(start, done) for start, end in spans if 0 < cut - start < min(end - start, _MOST_HELD)),
                cut,
            )
        new = [
            (max(start, done) - done, min(end, cut) - done)
            for start, end in spans
            if end > done and start < cut
        ]
        if cut > done:
            masked = replaced(text[done:cut], new, self._secrets.mask_of)
            self._pass_on(masked.encode(errors="surrogateescape"))
        self._before, self._held = opening + text[max(min(line, cut), cut - 1024) : cut], text[cut:]

    def close(self) -> None:
        self.add(b"", final=True)

    def _opening(self, text: str, end: int) -> str:
        """What shows that the next line belongs to a private key, or to the diff of a secret file."""
        if (last := text.rfind(shapes.DIFF, 0, end)) >= 0:
            part = text[last:end]
            for heading, start, stop in shapes.secret_diffs(part):
                if stop == len(part):
                    return part if start == stop else f"{heading}@@ -0 +0 @@\n"
        begin = text.rfind("-----BEGIN", max(end - _MOST_HELD, 0), end)
        block = text[begin:end] if begin >= 0 else ""
        return block if shapes.PRIVATE_KEY in block and "-----END" not in block else ""

    def _may_go_on(self, line: str) -> bool:
        known = (*self._secrets.keys, *self._secrets.others)
        starts = (value[:size] for value in known for size in range(_HARMLESS_START + 1, len(value) + 1))
        return bool(line) and (shapes.may_be_unfinished(line) or line.endswith(tuple(starts)))
