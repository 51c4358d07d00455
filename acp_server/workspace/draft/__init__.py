"""The view of a root that a draft's commands run on: an overlay mount, on Linux."""
