"""The rows of scores.py."""
