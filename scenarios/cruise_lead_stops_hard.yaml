description: The lead stops at 6 m/s², which takes emergency braking on top of cruise control.
needs: emergency_braking
duration: 12 s
truck: {speed: 80 km/h}
driver:
  - {cruise: 85 km/h}
traffic:
  lead: {gap: 50 m, speed: 80 km/h, script: [{at: 4 s, speed: 0, acceleration: 6}]}
criteria:
  - {measure: deceleration_demand, at_least: 4 m/s^2}
  - {measure: time_to_collision_at_braking, at_most: 3 s}
  - {measure: clearance, at_least: 0.5 m}
  - {measure: final_speed, at_most: 0.01 m/s}
