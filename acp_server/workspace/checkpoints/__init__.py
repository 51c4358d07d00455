"""Recorded states of a root, by which a command's changes are known."""
