"""The `free_space` plugin."""
