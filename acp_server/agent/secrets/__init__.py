"""Keeping secrets out of what a session stores and sends, and masks out of files."""
