"""Fusion plugins and user functions."""
