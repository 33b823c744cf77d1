extends: drift_left_slowly
description: At 65 km/h, the truck drifts to the right at 0.1 m/s.
duration: 12 s
driver:
  - {at: 2 s, drift: -0.1}
