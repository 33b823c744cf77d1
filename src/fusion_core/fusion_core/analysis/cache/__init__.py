"""Runs only the plugins that a change can have reached, and recalls the rest."""
