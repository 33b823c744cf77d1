"""The `fusion` command. Each subcommand imports what it needs when it runs, to start quickly."""
