"""Defines the form in which any part of the system states its health."""
