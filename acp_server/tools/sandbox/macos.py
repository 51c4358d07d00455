"""The sandbox on macOS: a Seatbelt profile, in which the last rule that matches holds."""

from collections.abc import Sequence

from acp_server.tools.sandbox.layout import Layout

# The network, Unix sockets included, falls under the default.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))
"""
_RULES = {
    "write": '(allow file-read* file-write* (subpath (param "{0}")))\n'
    '(deny file-write-unlink (literal (param "{0}")))',
    "read": '(deny file-write* (subpath (param "{0}")))',
    "none": '(deny file-read-data file-write* (subpath (param "{0}")))',
}
_NEVER_MADE = (".git", ".baton", ".vscode", ".husky", ".envrc", ".nvim.lua", ".mcp.json")


def confined(argv: Sequence[str], cwd: str, layout: Layout) -> list[str]:
    rules = dict(layout.rules)
    for path in (f"{root}/{name}" for root in layout.roots for name in _NEVER_MADE):
        rules.setdefault(path, "read")
    # Paths are passed as parameters, so that none is ever read as part of the profile.
    named = [(f"P{at}", path, access) for at, (path, access) in enumerate(sorted(rules.items()))]
    profile = _BASE + "\n".join(_RULES[access].format(name) for name, _, access in named)
    return [
        "/usr/bin/sandbox-exec",
        "-p",
        profile,
        *(f"-D{name}={path}" for name, path, _ in named),
        "--",
        *argv,
    ]
