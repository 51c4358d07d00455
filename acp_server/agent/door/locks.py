"""Locks that die with their process, for a front end that may run only once in a home."""

from acp_server.store.locks import Lock, is_held, try_lock

__all__ = ["Lock", "is_held", "try_lock"]
