"""Builds a run's summary and report.html, in bounded memory, while the run streams past."""
