"""Where waiting hunks stand in a file's present text, by the rule that applies them."""

from acp_server.agent.approvals.versions import sides_in
from acp_server.agent.edits.applying import edits_of, place

__all__ = ["edits_of", "place", "sides_in"]
