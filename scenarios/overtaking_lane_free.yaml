description: The driver signals behind a slow truck. The next lane is free, so it passes and pulls in.
needs: overtaking
duration: 32 s
truck: {speed: 80 km/h}
driver:
  - {cruise: 85 km/h}
  - {at: 2 s, signal: left}
  - {at: 6 s, signal: none}
traffic:
  slow_truck: {gap: 85 m, speed: 55 km/h, kind: truck}
criteria:
  - {measure: passed_by, at_least: 20 m}
  - {measure: clearance, at_least: 0.5 m}
  - {measure: greatest_offset, at_least: 3.2 m, at_most: 3.9 m}
  - {measure: final_offset, at_most: 0.3 m}
  - {measure: lateral_acceleration, at_most: 1 m/s^2}
  - {measure: warning_level, at_most: 0}
