"""The demo, and the tests listed in tests.txt. With `--wine`, on Python for Windows.

Other arguments go to pytest, in place of both.
"""

import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

from tests.windows import wine


def natively(*words):
    return subprocess.run([sys.executable, *words], cwd=wine.CHECKOUT).returncode


def listed():
    lines = Path(__file__).with_name("tests.txt").read_text().splitlines()
    chosen = [line.replace("! ", "--deselect=") for line in lines if line and not line.startswith("#")]
    return ["-m", "not real", *chosen]


words = [word for word in sys.argv[1:] if word != "--wine"]
with wine.windows() if "--wine" in sys.argv else nullcontext(natively) as python:
    demo = 0 if words else python("-m", "acp_server", "demo", "--scripted")
    # On Windows, pytest-timeout can only end the whole run.
    sys.exit(python("-m", "pytest", "-p", "no:cacheprovider", "--timeout=600", *(words or listed())) or demo)
