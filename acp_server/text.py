"""Bytes to text and back, and making other people's text safe to show."""

import re
import time
from io import StringIO
from typing import NamedTuple

BOM = "\ufeff"
# Given every encoding that it knows, the detector picks rare ones for files with a single accent.
_WESTERN = ("utf_16", "utf_32", "cp1252")
_OTHER_SCRIPTS = ("cp1251", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949")
# A lone accent is valid in those too, so they need a whole word in their favour.
_NON_LATIN_WORD = re.compile(rb"[\x80-\xff]{3}|(?:[\x80-\xff][\x40-\xff]){3}")
_WIDE_BOMS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")
# Python reads a stray byte as a lone surrogate, which can be neither stored nor sent.
# So each stands as a private-use character, and is written as its byte again.
_STAND_IN = 0x10FE00
_STRAY = re.compile("[\udc80-\udcff\U0010fe80-\U0010feff]")
_STAND_INS = re.compile("[\U0010fe80-\U0010feff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Decoded(NamedTuple):
    text: str  # without its BOM, with its own line ends
    encoding: str = "utf-8"
    bom: str = ""
    stray_bytes: bool = False  # it has some that are not UTF-8, each shown as a private-use character

    def encode(self, text: str) -> bytes:
        if self.stray_bytes:
            escaped = _STAND_INS.sub(lambda found: chr(ord(found[0]) - _STAND_IN + 0xDC00), text)
            return (self.bom + escaped).encode(errors="surrogateescape")
        return (self.bom + text).encode(self.encoding)


def decode(data: bytes) -> Decoded:
    """Raises UnicodeError for what is not text."""
    if b"\0" in data and not data.startswith(_WIDE_BOMS):
        raise UnicodeError("it is a binary file")
    # UTF-8 is tried first because it needs no detector, which is slow to load.
    try:
        encoding, text, stray_bytes = "utf-8", data.decode(), False
    except UnicodeDecodeError:
        encoding = "utf-8" if _is_mostly_utf8(data) else _detect(data)
        stray_bytes = encoding == "utf-8"
        text = _with_stand_ins(data) if stray_bytes else data.decode(encoding)
    if "\0" in text:
        raise UnicodeError("it is a binary file")
    return Decoded(text.removeprefix(BOM), encoding, BOM if text.startswith(BOM) else "", stray_bytes)


def _is_mostly_utf8(data: bytes) -> bool:
    """Other encodings seldom form a valid sequence, and a detector rules UTF-8 out for one bad byte."""
    valid = data.decode(errors="ignore")
    beyond_ascii = len(valid) - len(valid.encode("ascii", "ignore"))
    return data.startswith(BOM.encode()) or beyond_ascii >= len(data) - len(valid.encode())


def _with_stand_ins(data: bytes) -> str:
    def stand_ins(found: re.Match[str]) -> str:
        return "".join(chr(_STAND_IN + byte) for byte in found[0].encode(errors="surrogateescape"))

    return _STRAY.sub(stand_ins, data.decode(errors="surrogateescape"))


def _detect(data: bytes) -> str:
    from charset_normalizer import from_bytes

    candidates = [*_WESTERN, *_OTHER_SCRIPTS] if _NON_LATIN_WORD.search(data) else [*_WESTERN]
    # The detector samples, and would miss the few comments of a source file. Code also looks like noise to it.
    telling = (line for line in data.splitlines() if not line.isascii())
    sample = data if data.startswith(_WIDE_BOMS) else b"\n".join(telling)
    match = from_bytes(sample, cp_isolation=candidates, threshold=10).best()
    if match is None:
        return "utf-8"
    if match.encoding in ("utf_16", "utf_32"):  # these codecs would write the machine's byte order
        return match.encoding.replace("_", "-") + ("-le" if data.startswith(b"\xff") else "-be")
    return match.encoding


def as_string(data: bytes) -> str:
    """Any bytes, in a form that can be stored as a text and turned back by `as_bytes`."""
    return data.decode(errors="surrogateescape")


def lines_of(text: str) -> list[str]:
    """Split at LF alone, as editors number lines, keeping the endings."""
    return StringIO(text, newline="\n").readlines()


def as_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def digest(data: str | bytes) -> str:
    import hashlib  # every command loads this module, and few of them hash

    return hashlib.sha256(as_bytes(data) if isinstance(data, str) else data).hexdigest()[:32]


class Texts(dict[str, str]):
    """Texts by their digests, to be stored with the events that name them."""

    def keep(self, data: str | bytes) -> str:
        self[name := digest(data)] = data if isinstance(data, str) else as_string(data)
        return name


def well_formed(text: str) -> str:
    """A file's name need not be UTF-8, but all that is stored or sent must be."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Control and direction-override characters as visible escapes; tabs and newlines stay."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    """One line of at most `limit` characters."""
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def ago(at: float) -> str:
    seconds = time.time() - at
    if seconds >= 30 * 86400:
        return time.strftime("%Y-%m-%d", time.localtime(at))
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit} ago"
    return "just now"
