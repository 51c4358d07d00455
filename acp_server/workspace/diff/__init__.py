"""Hunks: finding, moving and merging them. All pure."""
