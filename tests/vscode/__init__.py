"""The packaged extension in real VS Code."""
