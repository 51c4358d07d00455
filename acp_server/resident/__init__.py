"""Reaching a resident process from another one. Scripts do so in loops, so it blocks and imports next to nothing."""
