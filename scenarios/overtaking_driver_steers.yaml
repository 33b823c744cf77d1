description: The driver takes the wheel as the truck pulls out, and keeps it in its lane.
needs: overtaking
duration: 11 s
truck: {speed: 80 km/h}
driver:
  - {cruise: 85 km/h}
  - {at: 2 s, signal: left}
  - {at: 3.8 s, steering_torque: -6, lane: 0}
  - {at: 5 s, steering_torque: 0}
traffic:
  slow_truck: {gap: 85 m, speed: 55 km/h, kind: truck}
criteria:
  - {measure: greatest_offset, at_least: 0.2 m, at_most: 1.5 m}
  - {measure: final_offset, at_most: 0.2 m}
