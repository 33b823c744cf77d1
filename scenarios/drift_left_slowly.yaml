description: At 65 km/h, the truck drifts to the left at 0.1 m/s.
needs: lane_departure_warning
duration: 12 s
truck: {speed: 65 km/h}
driver:
  - {at: 2 s, drift: 0.1}
criteria:
  - {measure: warning_level, at_most: 0, until: 2 s}
  - {measure: overshoot_at_warning, at_most: 0.3 m}
