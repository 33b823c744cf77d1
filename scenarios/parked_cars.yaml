description: At 50 km/h between two parked cars that stand 4.5 m apart.
duration: 9 s
truck: {speed: 50 km/h}
traffic:
  left_car: {gap: 100 m, offset: 3.15 m}
  right_car: {gap: 100 m, offset: -3.15 m}
criteria:
  - {measure: warning_level, at_most: 0}
  - {measure: deceleration_demand, at_most: 0}
