"""The sensor-fusion engine."""
