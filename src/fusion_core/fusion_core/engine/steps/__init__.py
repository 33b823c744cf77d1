"""Notes each step of a live run, so that it can be replayed exactly."""
