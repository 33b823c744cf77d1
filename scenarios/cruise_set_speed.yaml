description: Cruise control reaches its set speed, holds it, and slows to a lower one.
needs: cruise_control
duration: 34 s
truck: {speed: 75 km/h}
driver:
  - {cruise: 85 km/h}
  - {at: 20 s, cruise: 70 km/h}
criteria:
  - {measure: least_speed, at_least: 83.5 km/h, from: 15 s, until: 20 s}
  - {measure: top_speed, at_most: 86 km/h}
  - {measure: final_speed, at_least: 68.5 km/h, at_most: 71.5 km/h}
  - {measure: deceleration_over_2_s, at_most: 3.5 m/s^2}
  - {measure: acceleration, at_most: 2 m/s^2}
  - {measure: braking_jerk, at_most: 2.5 m/s^3}
