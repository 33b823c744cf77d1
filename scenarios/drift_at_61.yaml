extends: drift_left_slowly
description: The lane departure warning is active above 60 km/h.
duration: 6 s
truck: {speed: 61 km/h}
driver:
  - {at: 2 s, drift: -0.4}
