description: The queue moves on while somebody stands at the corner of the cab. Cruise control must wait.
needs: moving_off_warning
duration: 6 s
driver:
  - {cruise: 40 km/h}
traffic:
  lead: {gap: 6 m, script: [{at: 1.5 s, speed: 30 km/h, acceleration: 2}]}
  pedestrian: {kind: pedestrian, gap: 1.2 m, offset: -1.1 m}
criteria:
  - {measure: top_speed, at_most: 0.1 m/s}
  - {measure: warning_level, at_least: 1, cause: moving_off}
