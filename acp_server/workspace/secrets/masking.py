"""Replacing secrets in a text: by masks for whoever must not see them, and by seals in the store.

A mask, `[secret:ID]`, cannot be turned back; its id is a keyed hash, so it does not help to guess a password.
A seal, `[sealed:ID:DATA]`, can be opened with the home's key, so that edits and undo still get the exact text.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from acp_server.errors import BatonError
from acp_server.home import private_folder
from acp_server.workspace.secrets import shapes
from acp_server.workspace.secrets.shapes import Span

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

KEY_FILE = "seal.key"
MASK = r"\[secret:[0-9a-f]{6,}\]?"  # loose, so that a mask which was copied badly is still noticed
_SEAL = r"\[sealed:([0-9a-f]{12}):([0-9a-f]+)\]"
_REVEALING_PREFIX = 20  # characters of a known value that are masked even if the rest was cut off


class Secrets(Struct, frozen=True):
    home: Path
    keys: tuple[str, ...] = ()  # Baton's own, to providers and chat platforms
    others: tuple[str, ...] = ()  # other values known to be secret
    by_shape: bool = True

    def only_keys(self) -> "Secrets":
        """The same, but masking only Baton's own keys. It is for what the user typed, or allowed the model to read."""
        return replace(self, others=(), by_shape=False)

    def spans(self, text: str, secret_file: bool = False) -> list[Span]:
        found: list[Span] = []
        values = self.keys + self.others
        if "\0" in text:  # UTF-16 that was taken byte by byte, as from `cat`, is as good as the value
            values += tuple(map("\0".join, values))
        for value in values:
            if value[:_REVEALING_PREFIX] in text:
                found += _occurrences(value, text)
        if self.by_shape and len(text) >= 10:
            found += shapes.spans(text)
        if secret_file:
            found += shapes.values(text)
        if found and "[secret:" in text:
            found = [span for span in found if not re.fullmatch(MASK, text[slice(*span)])]
        return _merged(found) if found else found

    def mask(self, text: str, secret_file: bool = False) -> str:
        spans = self.spans(text, secret_file)
        return replaced(text, spans, self.mask_of) if spans else text

    def mask_of(self, value: str) -> str:
        return f"[secret:{self._id(_bytes(value))}]"

    def masks_in(self, text: str) -> dict[str, str]:
        """The value behind each mask that the model may have been shown of this text."""
        spans = [*self.spans(text), *self.only_keys().spans(text)]
        return {self.mask_of(text[start:end]): text[start:end] for start, end in spans}

    def seal(self, text: str, secret_file: bool = False) -> str:
        spans = self.spans(text, secret_file)
        if "[sealed:" in text:  # text that only looks like a seal must come back as it is
            spans = _merged([*spans, *(found.span() for found in re.finditer(_SEAL, text))])
        return replaced(text, spans, self._seal_of)

    def unseal(self, text: str, strict: bool = True) -> str:
        """Unless `strict`, a seal that this home cannot open becomes a mask."""

        def opened(found: re.Match[str]) -> str:
            from cryptography.exceptions import InvalidTag

            with suppress(ValueError, InvalidTag):
                data = self._cipher().decrypt(bytes.fromhex(found[2]), [found[1].encode()])
                return data.decode(errors="surrogatepass")
            if strict:
                reason = f"{self.home / KEY_FILE} was lost or replaced"
                raise BatonError("A stored secret cannot be opened", reason, "read the file again")
            return f"[secret:{found[1]}]"

        return re.sub(_SEAL, opened, text) if "[sealed:" in text else text

    def _seal_of(self, value: str) -> str:
        name = self._id(data := _bytes(value))
        return f"[sealed:{name}:{self._cipher().encrypt(data, [name.encode()]).hex()}]"

    def _id(self, data: bytes) -> str:
        import hashlib

        return hashlib.blake2b(data, key=_key(self.home)[:32], digest_size=6).hexdigest()

    def _cipher(self) -> "AESSIV":
        """SIV gives a value the same seal each time, so that equal texts are still stored once."""
        from cryptography.hazmat.primitives.ciphers.aead import AESSIV

        return AESSIV(_key(self.home)[32:])


def is_distinctive(value: str) -> bool:
    """Masking a value such as `ollama`, `postgres` or `8080` wherever it occurs would spoil ordinary text."""
    if len(value) < 8 or not value.isprintable() or value.startswith(("/", "~", "$")):
        return False
    return len(value) >= 12 or (any(map(str.isdigit, value)) and any(map(str.isalpha, value)))


def replaced(text: str, spans: Iterable[Span], change: Callable[[str], str]) -> str:
    parts, last = list[str](), 0
    for start, end in spans:
        parts += (text[last:start], change(text[start:end]))
        last = end
    return "".join([*parts, text[last:]]) if parts else text


def _bytes(value: str) -> bytes:
    return value.encode(errors="surrogatepass")


def _occurrences(value: str, text: str) -> Iterator[Span]:
    end = 0
    while (start := text.find(value[:_REVEALING_PREFIX], end)) >= 0:
        size = next(size for size in range(len(value), 0, -1) if text.startswith(value[:size], start))
        end = start + size
        yield start, end


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


@lru_cache
def _key(home: Path) -> bytes:
    """32 bytes for masks' ids and 64 for seals, made when the first secret is met.

    It is put in place whole, and only one process's.
    """
    path = home / KEY_FILE
    if not path.exists():
        import tempfile

        descriptor, temporary = tempfile.mkstemp(dir=private_folder(home))
        try:
            with open(descriptor, "wb") as file:  # closed first, or Windows would keep other readers out
                file.write(os.urandom(96))
                file.flush()
                os.fsync(descriptor)
            with suppress(FileExistsError):
                (os.rename if os.name == "nt" else os.link)(temporary, path)  # neither replaces a file
        finally:
            Path(temporary).unlink(missing_ok=True)
    return path.read_bytes()
