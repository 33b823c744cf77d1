description: The front radar and the camera die while following. Cruise control lets go, says so, and stays off.
needs: cruise_control
duration: 10 s
truck: {speed: 80 km/h}
driver:
  - {cruise: 85 km/h}
sensors:
  radar: {dies: 4 s, returns: 7 s}
  camera: {dies: 4 s, returns: 7 s}
  left_radar: {}
  right_radar: {}
traffic:
  lead: {gap: 50 m, speed: 80 km/h}
criteria:
  - {measure: commanded_time, at_least: 3 s, until: 4 s}
  - {measure: commanded_time, at_most: 0 s, from: 4.8 s}
  - {measure: warning_level, at_least: 1, from: 4 s, until: 4.8 s}
  - {measure: top_speed, at_most: 82 km/h}
