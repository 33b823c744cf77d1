"""Runs a live recording's steps again, as they ran, and compares what they send."""
