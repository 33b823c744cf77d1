description: A turn signal suppresses the lane departure warning.
duration: 6 s
truck: {speed: 65 km/h}
driver:
  - {at: 1 s, signal: left}
  - {at: 2 s, drift: 0.5}
criteria:
  - {measure: overshoot, at_least: 0.3 m}
  - {measure: warning_level, at_most: 0}
