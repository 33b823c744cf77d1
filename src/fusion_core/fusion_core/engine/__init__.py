"""The engine, which joins adapters, store, plugins and gate, and the ways to run it."""
