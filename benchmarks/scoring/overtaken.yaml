description: A car comes from behind, passes, and pulls in ahead.
duration: 22 s
truck: {speed: 70 km/h}
traffic:
  car: {gap: -70 m, lane: 1, speed: 100 km/h, script: [{at: 13 s, lane: 0}]}
criteria:
  - {measure: clearance, at_least: 0.5 m}
