extends: stationary_target
description: At 80 km/h towards a car that drives at 12 km/h.
traffic:
  target: {gap: 130 m, speed: 12 km/h}
