"""The `baton` command: `main` chooses a subcommand from `commands/`, and loads only that."""
