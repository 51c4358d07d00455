"""The user's own commands, run at fixed points of a turn. Nothing here is loaded unless one is set."""
