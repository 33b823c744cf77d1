"""The `object_tracker` plugin."""
