"""The model that runs on this machine: its file, its server, and the child process that hosts it."""
