"""What to tell the model when the sandbox, and not the command, is the likely cause of a failure."""

import os
import re
import sys

from acp_server.tools.shell.analysis.parser import parse

_NO_NETWORK = re.compile(
    r"(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ENOTCACHED|could(?: not|n't) resolve|no such host"
    r"|failure in name resolution|name or service not known|nodename nor servname|dns error|UnknownHost"
    r"|failed to lookup address|ProxyError|connect to proxy|network was disabled|network connectivity is disabled"
)
_REFUSED = re.compile(r"(?i)connection refused|ECONNREFUSED|(?:could not|couldn't|failed to) connect")
_READ_ONLY = re.compile(r"(?im)^.*(?:read-only file system|EROFS).*$")
_DENIED = re.compile(r"(?im)^.*(?:operation not permitted|EPERM|permission denied|EACCES|resource busy).*$")
_SOCKET = re.compile(r"(?i)sock|listen|connect|daemon")
_RETRY_OUTSIDE = "run it again with unsandboxed=true, which asks the user"


def _stashes(command: str) -> bool:
    found = parse(command).commands if "stash" in command else ()
    actions = [words[2] if words[2:] else "push" for words in found if words[:2] == ("git", "stash")]
    return any(action in ("push", "save") or action.startswith("-") for action in actions)


def explain(command: str, output: str, closed: list[str], *, network: bool, in_draft: bool) -> str:
    """Empty unless the output shows something that the sandbox does. `closed` is what it hid or froze."""
    denied, read_only = "\n".join(_DENIED.findall(output)), "\n".join(_READ_ONLY.findall(output))
    if sys.platform == "darwin":  # Seatbelt has one error for everything
        read_only = "\n".join(re.findall(r"(?im)^.*(?:operation not permitted|EPERM).*$", output))
    if in_draft and re.search(r"(?i)cross-device link|EXDEV", output):
        return (
            "In a draft, rename(2) cannot move a folder that the user has, and nothing can be renamed or "
            "hard-linked in from outside. Use `mv` or `cp`, or remove the old folder first."
        )
    if in_draft and re.search(r"(?i)too large for defined data type|EOVERFLOW", output):
        return f"A draft cannot change files of another user or group. If that is needed, {_RETRY_OUTSIDE}."
    first = " to accept the draft first" if in_draft else ""
    if _stashes(command):  # git may fail at that without a word
        return (
            "Nothing was stashed, as .git is read-only in the sandbox. To try the committed code, unpack "
            f"`git archive HEAD` in $TMPDIR. To change .git, {_RETRY_OUTSIDE}{first}."
        )
    if re.search(r"\.git\b|\.lock'", read_only):
        return (
            ".git is read-only in the sandbox. For files alone, use mv, rm or `git show HEAD:FILE > FILE`. "
            f"To change .git, {_RETRY_OUTSIDE}{first}."
        )
    if not network and _NO_NETWORK.search(output):
        return "The sandbox has no network. If it is needed, run this again with network=true, which asks the user."
    names = sorted({os.path.basename(path) for path in closed} - {".git"})
    if named := [name for name in names if name in denied or name in read_only]:
        return f"The sandbox hides or freezes {', '.join(named)}. The file tools can ask the user for access."
    if read_only:
        return f"The sandbox allows writes only in the working folder and $TMPDIR. Write there, or {_RETRY_OUTSIDE}."
    if _SOCKET.search(denied):
        return f"The sandbox allows no Unix sockets. If one is needed, {_RETRY_OUTSIDE}."
    if _REFUSED.search(output) and sys.platform == "linux":
        if network:
            return "With network=true, localhost is the user's, without the servers of your other commands."
        return (
            "The sandbox's localhost has only your background commands. For other servers, use network=true."
        )
    return ""
