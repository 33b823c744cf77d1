"""The simulated truck: a road, a heavy vehicle, its driver and its sensors."""
