"""Conditions on a run's keys, for `fusion find`: their syntax, their meaning, and the search."""
