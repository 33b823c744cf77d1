description: A slower car cuts in 25 m ahead, and cruise control opens the gap again.
needs: cruise_control
duration: 24 s
truck: {speed: 85 km/h}
driver:
  - {cruise: 85 km/h}
traffic:
  car: {gap: 40 m, lane: 1, speed: 72 km/h, script: [{at: 2.5 s, lane: 0, within: 3 s}]}
criteria:
  - {measure: least_time_gap, at_least: 0.8 s}
  - {measure: least_time_gap, at_least: 1.8 s, from: 20 s}
  - {measure: final_speed, at_least: 69 km/h, at_most: 74 km/h}
  - {measure: deceleration_demand, at_most: 3.5 m/s^2}
  - {measure: deceleration_over_2_s, at_most: 3.5 m/s^2}
  - {measure: acceleration, at_most: 2 m/s^2}
  - {measure: braking_jerk, at_most: 2.5 m/s^3}
