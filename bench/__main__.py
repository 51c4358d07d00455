"""`python -m bench [AREA...]` prints each area's figures as a Markdown table. See also `bench.peers`."""

import subprocess
import sys
from importlib import import_module

from bench.agent import rounded

AREAS = (
    "turns",
    "workspace",
    "drafts",
    "overlay",
    "sharing",
    "sessions",
    "lsp",
    "languages",
    "terminal",
    "reviews",
    "chat",
    "background",
    "nvim",
    "vscode",
)

if len(chosen := sys.argv[1:] or AREAS) > 1:  # a process each, so that one's leftovers do not slow the next
    sys.exit(max(subprocess.run([sys.executable, "-m", "bench", area]).returncode for area in chosen))
if chosen[0] not in AREAS:
    sys.exit(f"The areas are {', '.join(AREAS)}")
print(f"\n| {chosen[0]} | |\n|---|--:|")
for name, figure in import_module(f"bench.{chosen[0]}").measure().items():
    print(f"| {name} | {rounded(figure)} |")
