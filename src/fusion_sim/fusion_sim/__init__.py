"""The simulated truck: a road, a heavy vehicle, its driver, the traffic and the sensors."""
