"""Summaries of a run, gathered in bounded memory while it streams past."""
