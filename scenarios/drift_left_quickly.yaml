extends: drift_left_slowly
description: At 65 km/h, the truck drifts to the left at 0.8 m/s.
duration: 5 s
driver:
  - {at: 2 s, drift: 0.8}
