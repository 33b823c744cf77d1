"""Watches sensors, plugins, gate and outputs, for `/diagnostics` and the terminal."""
