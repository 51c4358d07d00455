"""The values that pass between the gateway and the store. Importing them does not load the engine."""

from acp_server.store.gateway.handoffs import Handoff
from acp_server.store.gateway.mail import Button, Post, new_key
from acp_server.store.gateway.routes import Chat, Route

__all__ = ["Button", "Chat", "Handoff", "Post", "Route", "new_key"]
