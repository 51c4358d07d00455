"""Finding files and text, with ripgrep."""
