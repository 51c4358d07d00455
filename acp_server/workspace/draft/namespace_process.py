"""The program that keeps a set of Linux namespaces alive: a private loopback, and perhaps an overlay on a root.

Its arguments are nothing, or a root and the overlay's upper and work folders. It prints an empty line once it is
ready, refreshes the overlay for each line that it reads, and ends with its input, so it never outlives Baton.
It is run as a script and imports nothing of Baton's, to start quickly.
"""

import ctypes
import os
import sys

# From <sched.h>, <sys/mount.h> and <linux/sockios.h>.
_NEW_USERS, _NEW_MOUNTS, _NEW_NETWORK = 0x10000000, 0x20000, 0x40000000
_NO_SETUID_OR_DEVICES, _REMOUNT = 0x2 | 0x4, 0x20
_SET_INTERFACE_FLAGS = 0x8914


def _checked(result: int, what: str) -> int:
    if result < 0:
        sys.exit(f"{what}: {os.strerror(ctypes.get_errno())}")
    return result


def _main(folders: list[str]) -> None:
    if sys.platform == "linux":
        libc, user, group = ctypes.CDLL(None, use_errno=True), os.geteuid(), os.getegid()
        _checked(libc.unshare(_NEW_USERS | _NEW_NETWORK | (_NEW_MOUNTS if folders else 0)), "no namespaces")
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "wb") as file:
                file.write(text.encode())
        loopback_up = ctypes.create_string_buffer(b"lo".ljust(16, b"\0") + (1).to_bytes(2, sys.byteorder), 40)
        any_socket = _checked(libc.socket(2, 2, 0), "no loopback")
        _checked(libc.ioctl(any_socket, _SET_INTERFACE_FLAGS, loopback_up), "no loopback")
        if folders:
            # By descriptor, as commas and colons in a path would be read as part of the options.
            lower, upper, work = (f"/proc/self/fd/{os.open(folder, os.O_PATH)}" for folder in folders)
            options = f"lowerdir={lower},upperdir={upper},workdir={work},userxattr,index=off,xino=off"
            root, flags = os.fsencode(folders[0]), _NO_SETUID_OR_DEVICES
            # `volatile` spares unmounting from waiting for the whole disk to be written.
            mounted = libc.mount(b"overlay", root, b"overlay", flags, f"{options},volatile".encode())
            _checked(mounted, "cannot mount an overlay")
        os.write(1, b"\n")
        while os.read(0, 1):
            # This drops the kernel's memory of names, which would hide what was replaced in the root.
            _checked(libc.mount(None, root, None, flags | _REMOUNT, None), "cannot refresh the overlay")
            os.write(1, b"\n")


if __name__ == "__main__":
    _main(sys.argv[1:])
    os._exit(0)
