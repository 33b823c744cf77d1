"""Finds plugins' code, and keeps a live run's plugins as their files and the user want them."""
