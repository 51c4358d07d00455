"""`python -m bench.peers [AGENT...]` prints the comparison as Markdown. With no name it also draws the chart."""

import subprocess
import sys

from bench.peers.agents import AGENTS, install
from tests.support import parts

if sys.platform != "linux":
    sys.exit("This needs Linux, to keep the agents off the network")
if not set(names := sys.argv[1:] or list(AGENTS)) <= AGENTS.keys():
    sys.exit(f"The agents are {', '.join(AGENTS)}")
parts.path_with_tools("node")
for name in names:
    install(AGENTS[name])
# The model and the agents share a network that has nothing but loopback.
offline = [parts.program("bwrap"), "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
code = f"from bench.peers.report import compare; compare({names!r})"
sys.exit(subprocess.run([*offline, sys.executable, "-c", code]).returncode)
