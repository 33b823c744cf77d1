"""Judges a run by its scenario's criteria."""
