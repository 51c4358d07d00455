"""`baton` alone: the interactive terminal. It draws and reads keys; the engine decides."""
