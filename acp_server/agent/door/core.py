"""The engine's objects that front ends hold. They only read these, and act through the rest of this package."""

from acp_server.agent.engine import Engine, Surface
from acp_server.agent.session.session import Session
from acp_server.agent.session.state import Review, State, Turn

__all__ = ["Engine", "Review", "Session", "State", "Surface", "Turn"]
