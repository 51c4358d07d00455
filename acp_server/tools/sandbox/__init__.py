"""Confining a command, on each operating system."""
