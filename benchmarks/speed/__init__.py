"""The rows of run.py."""
