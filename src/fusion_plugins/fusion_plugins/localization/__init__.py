"""The `localization` plugin."""
