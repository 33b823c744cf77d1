description: At 80 km/h towards a car that stands in the lane, with a driver who does nothing.
needs: emergency_braking
duration: 13 s
truck: {speed: 80 km/h}
traffic:
  target: {gap: 150 m}
criteria:
  - {measure: first_gap, at_least: 120 m}
  - {measure: deceleration_demand, at_least: 4 m/s^2}
  - {measure: warning_before_braking, at_least: 1.4 s}
  - {measure: two_modes_before_braking, at_least: 0.8 s}
  - {measure: time_to_collision_at_braking, at_most: 3 s}
  - {measure: speed_lost_while_warning, at_most: 15 km/h}
  - {measure: speed_reduction, at_least: 20 km/h}
  - {measure: clearance, at_least: 0.1 m}
