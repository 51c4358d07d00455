"""/undo, /redo and /rewind: a change plan like any other, worked out from what the log says was done."""
