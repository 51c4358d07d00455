"""The `shell` tool: running a command, its output and its background jobs."""
