"""The sandbox on Linux: bubblewrap for files and the network, and a seccomp filter for Unix sockets."""

import os
import platform
import shutil
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.tools.sandbox.layout import Layout

# Never the user's PATH, which may lead into a folder that an earlier sandboxed command could write.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
# A mount needs something to cover, so these are made, empty, where a root lacks them. Every sandbox
# shares a lock on the root, and a detached process removes them once the last has ended or been killed.
_RESERVE = """
root=$1 names=$2; shift 2
exec 8<"$root" || exit
( PATH=%s; cd "$root" && flock -s 8 || exit
  for name in $names; do [ -e $name ] || [ -L $name ] || made="$made $name"; done
  [ -z "$made" ] || { mkdir -p $made && { setsid flock . rmdir $made 8<&- >/dev/null 2>&1 & }; } )
"$@" 8<&-
"""
_PASS_FILTER = 'filter=$1; shift; printf "$filter" | "$@" 9<&0 </dev/null'
# The audit code, then the numbers of socket, socketpair and keyctl.
_MACHINES = {"x86_64": (0xC000003E, 41, 53, 250), "aarch64": (0xC00000B7, 198, 199, 219)}


def confined(argv: Sequence[str], cwd: str, layout: Layout) -> list[str]:
    outside: list[str] = []
    rules = dict(layout.rules)
    for root in layout.roots:
        if names := _reserved(root):
            outside += ["/bin/sh", "-c", _RESERVE % _SYSTEM_PATH, "sh", root, " ".join(names)]
            for name in names:
                rules.setdefault(os.path.join(root, name), "read")
    mounts, sealed = list[str](), list[str]()
    stand_ins = dict(layout.stand_ins)
    for path, access in sorted((rules | dict.fromkeys(stand_ins, "read")).items()):
        if path in stand_ins:
            mounts += ["--ro-bind", stand_ins[path], path]
        elif access != "none":
            mounts += ["--bind" if access == "write" else "--ro-bind-try", path, path]
        elif os.path.isdir(path):
            mounts += ["--tmpfs", path]
            sealed += ["--remount-ro", path]  # last, as a root may have to be mounted inside
        else:
            mounts += ["--ro-bind", "/dev/null", path]  # a device on such a mount cannot be opened
    return [
        *(*outside, "/bin/sh", "-c", _PASS_FILTER, "sh", _socket_filter()),
        *(_bubblewrap(), "--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--seccomp", "9"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"),
        *(*mounts, *sealed, "--chdir", cwd, "--", *argv),
    ]


def _reserved(root: str) -> list[str]:
    # An empty .git inside a repository would be taken for its top by many tools.
    nested = any((folder / ".git").exists() for folder in Path(root).parents)
    names = (".baton", ".vscode") if nested else (".baton", ".vscode", ".git")
    return [name for name in names if not os.path.islink(os.path.join(root, name))]


@cache
def _bubblewrap() -> str:
    for name in ("flock", "setsid", "bwrap"):
        found = shutil.which(name, path=_SYSTEM_PATH)
        if not found:
            raise BatonError("There is no sandbox", f"{name} is not installed", "install bubblewrap")
    return str(found)


@cache
def _socket_filter() -> str:
    """Classic BPF, escaped for printf. A read-only mount does not stop a connection to a socket on it.

    So only network sockets, which lead nowhere, and connected stream pairs may be made.
    """
    if platform.machine() not in _MACHINES:
        raise BatonError("There is no sandbox", f"{platform.machine()} processors are not supported")
    audit, socket, socketpair, keyctl = _MACHINES[platform.machine()]
    io_uring_setup, other_abi = 425, 0x40000000
    load, mask, equal, at_least, give = 0x20, 0x54, 0x15, 0x35, 0x06
    # A label, an operation, its operand, and where to go if it holds and if not.
    program = [
        ("", load, 4, "", ""),
        ("", equal, audit, "", "deny"),
        ("", load, 0, "", ""),
        ("", at_least, other_abi, "deny", ""),
        ("", equal, io_uring_setup, "deny", ""),  # it can make sockets without the system call
        ("", equal, keyctl, "deny", ""),
        ("", equal, socketpair, "pair", ""),
        ("", equal, socket, "", "allow"),
        ("", load, 16, "", ""),  # the family
        ("", equal, 2, "allow", ""),  # AF_INET
        ("", equal, 10, "allow", ""),  # AF_INET6
        ("", equal, 16, "allow", "deny"),  # AF_NETLINK
        ("pair", load, 24, "", ""),  # the type; one of a datagram pair could send to any address
        ("", mask, 0xF, "", ""),
        ("", equal, 1, "allow", ""),  # SOCK_STREAM
        ("", equal, 5, "allow", "deny"),  # SOCK_SEQPACKET
        ("allow", give, 0x7FFF0000, "", ""),
        ("deny", give, 0x00050001, "", ""),  # EPERM
    ]
    labels = [step[0] for step in program]
    code = b"".join(
        struct.pack("HBBI", operation, *(labels.index(to) - at - 1 if to else 0 for to in jumps), operand)
        for at, (_, operation, operand, *jumps) in enumerate(program)
    )
    return "".join(f"\\{byte:03o}" for byte in code)
