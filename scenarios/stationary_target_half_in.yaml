description: At 80 km/h towards a car that has broken down half on the shoulder.
needs: emergency_braking
duration: 10 s
truck: {speed: 80 km/h}
traffic:
  car: {gap: 150 m, offset: -1.45 m}
criteria:
  - {measure: warning_before_braking, at_least: 1.4 s}
  - {measure: clearance, at_least: 0.1 m}
