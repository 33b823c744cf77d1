description: The radar dies while following. The lead then slows, and the camera alone must do.
needs: cruise_control
duration: 26 s
truck: {speed: 80 km/h}
driver:
  - {cruise: 85 km/h}
sensors:
  radar: {dies: 4 s}
traffic:
  lead: {gap: 50 m, speed: 80 km/h, script: [{at: 8 s, speed: 55 km/h, acceleration: 1.5}]}
criteria:
  - {measure: least_time_gap, at_least: 1.5 s}
  - {measure: final_speed, at_least: 51 km/h, at_most: 59 km/h}
  - {measure: deceleration_demand, at_most: 3.5 m/s^2}
  - {measure: warning_level, at_most: 0}
  - {measure: deceleration_over_2_s, at_most: 3.5 m/s^2}
  - {measure: acceleration, at_most: 2 m/s^2}
  - {measure: braking_jerk, at_most: 2.5 m/s^3}
