description: Emergency braking is active from 15 km/h.
needs: emergency_braking
duration: 9 s
truck: {speed: 15 km/h}
traffic:
  target: {gap: 25 m}
criteria:
  - {measure: deceleration_demand, at_least: 4 m/s^2}
  - {measure: warning_before_braking, at_least: 1.4 s}
  - {measure: two_modes_before_braking, at_least: 0.8 s}
  - {measure: time_to_collision_at_braking, at_most: 3 s}
  - {measure: clearance, at_least: 0.1 m}
