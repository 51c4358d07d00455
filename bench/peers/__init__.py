"""Baton beside other ACP agents, on the same scripted work."""
