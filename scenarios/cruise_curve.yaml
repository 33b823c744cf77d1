description: Cruise control keeps its lead through a curve of 500 m radius, past a car in the next lane.
needs: cruise_control
duration: 36 s
truck: {speed: 70 km/h}
driver:
  - {cruise: 85 km/h}
road:
  - {length: 150 m}
  - {radius: 500 m, turn: -50 deg}
traffic:
  lead: {gap: 44 m, speed: 70 km/h}
  neighbour: {gap: 130 m, lane: 1, speed: 50 km/h}
criteria:
  - {measure: least_time_gap, at_least: 1.8 s}
  - {measure: greatest_time_gap, at_most: 2.7 s}
  - {measure: least_speed, at_least: 66 km/h}
  - {measure: top_speed, at_most: 73 km/h}
  - {measure: warning_level, at_most: 0}
