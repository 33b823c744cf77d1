"""The simulated sensors, which make reports of the world."""
