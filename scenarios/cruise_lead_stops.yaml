description: Cruise control stops behind a lead that brakes at 2.5 m/s².
needs: cruise_control
duration: 22 s
truck: {speed: 80 km/h}
driver:
  - {cruise: 85 km/h}
traffic:
  lead: {gap: 50 m, speed: 80 km/h, script: [{at: 4 s, speed: 0, acceleration: 2.5}]}
criteria:
  - {measure: final_speed, at_most: 0.01 m/s}
  - {measure: final_gap, at_least: 2 m, at_most: 10 m}
  - {measure: least_time_gap, at_least: 0.8 s}
  - {measure: deceleration_demand, at_most: 3.5 m/s^2}
  - {measure: warning_level, at_most: 0}
  - {measure: deceleration_over_2_s, at_most: 3.5 m/s^2}
  - {measure: acceleration, at_most: 2 m/s^2}
  - {measure: braking_jerk, at_most: 2.5 m/s^3}
