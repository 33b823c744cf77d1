description: Without cruise control, 45 m behind a car that stops at 6 m/s². Its braking must be counted on.
needs: emergency_braking
duration: 8 s
truck: {speed: 75 km/h}
traffic:
  lead: {gap: 45 m, speed: 75 km/h, script: [{at: 1.5 s, speed: 0, acceleration: 6}]}
criteria:
  - {measure: clearance, at_least: 0.1 m}
