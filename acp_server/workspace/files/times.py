"""When a file last changed."""

import os
import sys


def changed_ns(status: os.stat_result) -> int:
    """On Windows `st_ctime` is when the file was made, so there a write that resets `st_mtime` is missed."""
    return max(status.st_ctime_ns, status.st_mtime_ns) if sys.platform == "win32" else status.st_ctime_ns
