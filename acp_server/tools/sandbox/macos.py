"""The sandbox on macOS: a Seatbelt profile, in which the last rule that matches holds."""

from collections.abc import Sequence

from acp_server.tools.sandbox.layout import Layout

# Unix sockets fall under the default. Seatbelt has no private loopback, so this one is the computer's own.
_BASE = """(version 1)
(deny default)
(allow process-exec process-fork file-read* sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-write-data file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""
# Looking up names and checking certificates are the work of system services.
_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"""
_RULES = {
    "write": '(allow file-read* file-write* (subpath (param "{0}")))\n'
    '(deny file-write-unlink (literal (param "{0}")))',
    "read": '(allow file-read-data (subpath (param "{0}")))\n(deny file-write* (subpath (param "{0}")))',
    "none": '(deny file-read-data file-write* (subpath (param "{0}")))',
}
_NEVER_MADE = (".git", ".baton", ".vscode", ".husky", ".envrc", ".nvim.lua", ".mcp.json")


def confined(argv: Sequence[str], layout: Layout, *, network: bool) -> list[str]:
    rules = dict(layout.rules)
    for path in (f"{root}/{name}" for root in layout.roots for name in _NEVER_MADE):
        rules.setdefault(path, "read")
    # Paths are passed as parameters, so that none is ever read as part of the profile.
    named = [(f"P{at}", path, access) for at, (path, access) in enumerate(sorted(rules.items()))]
    profile = _BASE + (_NETWORK if network else "")
    profile += "\n".join(_RULES[access].format(name) for name, _, access in named)
    return [
        "/usr/bin/sandbox-exec",
        "-p",
        profile,
        *(f"-D{name}={path}" for name, path, _ in named),
        "--",
        *argv,
    ]
