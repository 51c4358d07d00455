"""When a file last changed."""

import os
import sys

_CLOCK_STEP = 2 * 10**9  # nanoseconds, of the coarsest file systems


def changed_ns(status: os.stat_result) -> int:
    """On Windows `st_ctime` is when the file was made, so there a write that resets `st_mtime` is missed."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if sys.platform == "win32" else status.st_ctime_ns


def has_settled(status: os.stat_result, now_ns: int) -> bool:
    """Whether any write after `now_ns` is sure to give the file another time."""
    return changed_ns(status) < now_ns - _CLOCK_STEP
