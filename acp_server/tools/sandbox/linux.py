"""The sandbox on Linux: bubblewrap for files and the network, and a seccomp filter for Unix sockets."""

import os
import platform
import stat
import struct
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from acp_server.errors import BatonError
from acp_server.tools.sandbox.layout import Layout, Sharing
from acp_server.workspace.draft.folder import Folder
from acp_server.workspace.draft.namespace import SYSTEM_PATH, system_program
from acp_server.workspace.roots import is_within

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


def confined(argv: Sequence[str], cwd: str, layout: Layout, place: Sharing) -> list[str]:
    outside = place.namespace.enter(loopback=not place.network) if place.namespace else []
    if place.view and layout.roots:
        layout = _in_draft(layout, layout.roots[0], place.view)
    rules = dict(layout.rules)
    mounts, sealed = list[str](), list[str]()
    for root in layout.roots:
        missing = [name for name in _reserved(root) if os.path.join(root, name) not in rules]
        if place.view:  # what else a command makes there is reviewed
            if ".git" in missing:
                rules[os.path.join(root, ".git")] = "none"
        elif names := _reserved(root):
            outside += ["/bin/sh", "-c", _RESERVE % SYSTEM_PATH, "sh", root, " ".join(names)]
            rules |= {os.path.join(root, name): "read" for name in missing}
    stand_ins = dict(layout.stand_ins)
    for path, access in sorted((rules | dict.fromkeys(stand_ins, "read")).items()):
        if path in stand_ins:
            mounts += ["--ro-bind", stand_ins[path], path]
        elif access != "none":
            mounts += ["--bind" if access == "write" else "--ro-bind-try", path, path]
        elif os.path.isdir(path) or (os.path.basename(path) == ".git" and not os.path.lexists(path)):
            mounts += ["--tmpfs", path]
            sealed += ["--remount-ro", path]  # last, as a root may have to be mounted inside
        else:
            mounts += ["--ro-bind", "/dev/null", path]  # a device on such a mount cannot be opened
    shared = ["--share-net"] if place.namespace or place.network else []
    return [
        *(*outside, "/bin/sh", "-c", _PASS_FILTER, "sh", _socket_filter()),
        *(
            _bubblewrap(),
            "--unshare-all",
            *shared,
            "--cap-drop",
            "ALL",
            "--die-with-parent",
            "--seccomp",
            "9",
        ),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"),
        *(*mounts, *sealed, "--chdir", cwd, "--", *argv),
    ]


def _in_draft(layout: Layout, root: str, view: Folder) -> Layout:
    """The layout without the paths that the draft removed or replaced, since mounting on them would bring them back."""

    def is_there(path: str) -> bool:
        if path == root or not is_within(path, [root]):
            return True
        status = view.status(os.path.relpath(path, root))
        if status is None or stat.S_ISLNK(status.st_mode):
            return False
        return stat.S_ISDIR(status.st_mode) == os.path.isdir(path)

    return layout._replace(
        rules=[rule for rule in layout.rules if is_there(rule[0])],
        stand_ins=[pair for pair in layout.stand_ins if is_there(pair[0])],
    )


def _reserved(root: str) -> list[str]:
    # An empty .git inside a repository would be taken for its top by many tools.
    nested = any((folder / ".git").exists() for folder in Path(root).parents)
    names = (".baton", ".vscode") if nested else (".baton", ".vscode", ".git")
    return [name for name in names if not os.path.islink(os.path.join(root, name))]


def _bubblewrap() -> str:
    for name in ("flock", "setsid"):
        system_program(name)
    return system_program("bwrap")


@cache
def _socket_filter() -> str:
    """Classic BPF, escaped for printf. A read-only mount does not stop a connection to a socket on it.

    So only network sockets, which reach only the sandbox's network, and connected stream pairs may be made.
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
