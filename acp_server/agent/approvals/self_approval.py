"""A Baton that the agent's own command started may decide nothing in the user's name."""

import os

from acp_server.errors import BatonError

INSIDE_AGENT = "BATON_AGENT"  # set for the agent's commands


def refuse_the_agent(action: str) -> None:
    if os.environ.get(INSIDE_AGENT):
        reason = f"this command was started by the agent ({INSIDE_AGENT} is set)"
        raise BatonError(f"The agent cannot {action}", reason, "do it in your own terminal or editor")
