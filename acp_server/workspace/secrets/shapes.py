"""Where secrets stand in a text, judged by their look: tokens, passwords in URLs, private keys, values of `.env`.

Every turn passes through here, so plain substring tests decide which patterns are compiled and run at all.
"""

import re
from collections.abc import Iterator

from acp_server.workspace.secrets.guard import is_secret

Span = tuple[int, int]
PRIVATE_KEY = " PRIVATE KEY"
DIFF = "diff --"

# What follows each vendor's prefix.
_TOKENS = {
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_", "r8_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("gsk_", "xai-", "pplx-", "lin_api_", "ntn_", "sbp_", "whsec_"), r"[A-Za-z0-9]{30,}"),
    **dict.fromkeys(("shpat_", "shpss_", "dop_v1_", "doo_v1_", "dapi"), r"[a-f0-9]{32,}"),
    **dict.fromkeys(("sk_live_", "sk_test_", "rk_live_", "rk_test_"), r"[A-Za-z0-9]{20,}"),
    **dict.fromkeys(("github_pat_", "glpat-", "glrt-", "dckr_pat_", "GOCSPX-", "pypi-AgE"), r"[\w-]{20,}"),
    **dict.fromkeys(("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"), r"\d[\w-]{18,}"),
    **dict.fromkeys(
        ("sk-", "syt_", "hvs.", "nvapi-"), r"(?=[\w-]{0,40}[A-Za-z0-9]{16})(?=[\w-]{0,99}\d)[\w-]{20,}"
    ),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    "sk-ant-": r"[a-z]+\d\d-[\w-]{20,}",
    "sk-proj-": r"[\w-]{40,}",
    "AIza": r"[\w-]{35,}",
    "ya29.": r"[\w.-]{30,}",
    "SG.": r"[\w-]{20,24}\.[\w-]{40,}",
    "AGE-SECRET-KEY-1": r"[A-Z0-9]{50,}",
    "eyJ": r"[\w-]{10,2000}+\.eyJ[\w-]{8,}+\.[\w-]{10,}",
}
# Secrets with no prefix of their own, known by what stands before them. The group is the secret.
_LABELLED = {
    ":AA": r"(?<=\d{8}):(AA[\w-]{32,})",  # a Telegram bot
    "earer ": r"earer ((?=[\w.~+/-]{0,99}\d)[\w.~+/-]{20,}=*)",
    "asic ": r"(?i:authorization)\W{1,5}[Bb]asic ([A-Za-z0-9+/]{12,}=*)",
    "_authToken": r"_authToken ?= ?\"?((?=[\w-]{0,99}\d)[\w+/=-]{20,})",
    "_access_key": r"secret_access_key\W{1,6}([A-Za-z0-9+/]{40})\b",
    "_ACCESS_KEY": r"SECRET_ACCESS_KEY\W{1,6}([A-Za-z0-9+/]{40})\b",
    "ccountKey=": r"AccountKey=([A-Za-z0-9+/]{40,}=*)",
}
_IN_URLS = (
    r"://(?!\[secret:)[^\s/:@\"'<>]{0,200}+:([^\s/\"'<>`\\]{3,500})@(?=[\w\[])",
    r"://((?=[\w-]{0,99}\d)[\w-]{20,500}+)(?::x-oauth-basic)?@",
    r"://hooks\.slack\.com/services/\w+/\w+/(\w{20,})",
    r"://discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})",
)
_PLACEHOLDER = (
    r"(?i)[$%{\[(].*|.*[{}].*|[*x.]+|(?:my|your)?[_-]?(?:pass(?:word|wd)?|pwd|secret|token)|postgres|test"
)
_LONGEST_KEY = 16_000  # characters
_LONG_WORD = b"w" * 20
_WORDS = bytes(ord("w" if chr(code).isalnum() or chr(code) in "_-+/" else " ") for code in range(256))
_COLOUR = r"(?:\x1b\[[\d;]*m)*"
_NAME = r"[ \t]*(?:export )?[\"']?[\w.-]{1,100}[\"']?[ \t]*(?:=(?!=|\s*\Z)|:(?=\s))[ \t]*"


def spans(text: str) -> Iterator[Span]:
    """The ranges of the secrets in a text, unordered and perhaps overlapping.

    None holds a line end, so masking keeps line numbers.
    """
    if words := _long_words(text):
        for prefix, rest in _TOKENS.items():
            if _has(words, prefix):
                found = re.finditer(re.escape(prefix) + rest, text, re.ASCII)
                yield from (one.span() for one in found if _starts_word(text, one.start()))
        for label, pattern in _LABELLED.items():
            if _has(words, label):
                yield from (one.span(1) for one in re.finditer(pattern, text, re.ASCII))
        if PRIVATE_KEY in text:
            yield from _private_keys(text)
    if "://" in text and ("@" in text or "hooks" in text):
        for pattern in _IN_URLS:
            found = re.finditer(pattern, text)
            yield from (one.span(1) for one in found if not re.fullmatch(_PLACEHOLDER, one[1]))
    if DIFF in text:
        for _, start, end in secret_diffs(text):
            yield from _diff_values(text, start, end)


def may_be_unfinished(line: str) -> bool:
    """Whether more text could turn the end of this line into a secret."""
    if PRIVATE_KEY in line:
        return True
    word = line.rpartition(" ")[2]
    tail = line[-len(word) - 30 :]
    return "://" in word or any(prefix in word for prefix in _TOKENS) or any(one in tail for one in _LABELLED)


def values(text: str) -> Iterator[Span]:
    """The ranges of a secret file that hold values: everything but the names of its settings."""
    for line in re.finditer(rf"(?m)^(?:{_NAME})?[ \t]*(.*)", text):
        if value := line[1].rstrip():
            yield line.start(1), line.start(1) + len(value)


def secret_diffs(text: str) -> Iterator[tuple[str, int, int]]:
    """Each part of a git patch that shows a secret file: its heading, and where its hunks start and end."""
    body = (
        rf"(?:(?![^\n]*{DIFF})(?![^\n]*@@ )[^\n]*\n){{0,8}}+"
        rf"((?:{_COLOUR}(?![^\n]{{0,20}}{DIFF})(?:[-+ @\\|\[{{]|[\w.]+=)[^\n]*\n?)*+)"
    )
    for heading in re.finditer(rf"{DIFF}(?:git|cc|combined) ([^\n\x1b]{{0,1000}}+)[^\n]{{0,9}}\n", text):
        if any(is_secret(name.strip('"')) for name in heading[1].split(" ")):
            hunks = re.compile(body).match(text, heading.end())
            assert hunks
            yield heading[0], *hunks.span(1)


def _diff_values(text: str, start: int, end: int) -> Iterator[Span]:
    margin = rf"(?:{_COLOUR}[-+ |])*+{_COLOUR}(?:@@+ [-+\d, ]+@@+|\\ No newline.*)?"
    for line in re.compile(rf"(?m)^{margin}(?:{_NAME})?[ \t]*(.*)").finditer(text, start, end):
        if value := line[1].rstrip():
            yield line.start(1), line.start(1) + len(value)


def _long_words(text: str) -> str:
    """The few parts of a text that could be tokens, each with what stands just before it."""
    shape, found, end = text.encode("ascii", "replace").translate(_WORDS) + b" ", [], 0
    stride = 0  # where long words crowd, as in encoded data, taking them one by one would be slow
    while (start := shape.find(_LONG_WORD, end)) >= 0:
        stride = 2 * stride + 20 if start - end < 80 else 0
        end = shape.find(b" ", min(start + stride, len(text)))
        found.append(text[max(start - 24, 0) : end])
    return " ".join(found)


def _has(text: str, part: str) -> bool:
    """A faster substring test. One character is found much faster than several, and a long text often lacks one."""
    return (len(text) < 10_000 or all(letter in text for letter in part)) and part in text


def _starts_word(text: str, at: int) -> bool:
    """An escape such as `\\n`, `%20` or a colour ends in a letter or digit, but is no part of the word."""
    before = text[max(at - 12, 0) : at]
    return not before[-1:].isalnum() or bool(re.search(r"(?:\\[nrt]|%\w\w|\[[\d;]*[mK])\Z", before))


def _private_keys(text: str) -> Iterator[Span]:
    """Line by line, so that it also works where the lines are numbered, quoted or part of a diff."""
    line = re.compile(r"(?<!\\)[A-Za-z0-9+/]{8,}=*")
    for begin in re.finditer(rf"-----BEGIN[A-Z ]*{PRIVATE_KEY}(?: BLOCK)?-----", text):
        last, inside = begin.end(), False
        for found in line.finditer(text, last, last + _LONGEST_KEY):
            if found.start() - last > 200 or "-----" in text[last : found.start()]:
                break
            if len(found[0]) >= 40 or (inside and found.start() - last <= 16):
                yield found.span()
                last, inside = found.end(), len(found[0]) >= 40
