"""Small coding tasks for a real model. Each folder has a `prompt.md`, a `project` and a `check.py` kept out of it."""
