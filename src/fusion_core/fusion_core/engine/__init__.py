"""The engine, which joins adapters, store, plugins and gate."""
