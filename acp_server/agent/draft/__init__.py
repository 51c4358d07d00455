"""Draft mode: the agent's changes gather in a private view of the root, and are offered once it has finished."""
