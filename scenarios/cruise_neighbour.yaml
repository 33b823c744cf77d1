description: Cruise control ignores a slower truck that drives 3.5 m to the side.
needs: cruise_control
duration: 14 s
truck: {speed: 85 km/h}
driver:
  - {cruise: 85 km/h}
traffic:
  neighbour: {gap: 80 m, lane: 1, speed: 55 km/h, kind: truck}
criteria:
  - {measure: least_speed, at_least: 83 km/h}
  - {measure: warning_level, at_most: 0}
