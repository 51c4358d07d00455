"""The user's own repository: committing a session's changes, and having a change reviewed."""
