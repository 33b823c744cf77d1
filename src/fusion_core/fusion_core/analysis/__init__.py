"""Looks back at a recorded run: why it did what it did, and how it differs from another."""
