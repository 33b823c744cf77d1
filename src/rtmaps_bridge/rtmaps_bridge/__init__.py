"""Adapters between a truck and the framework, and the simulated truck."""
