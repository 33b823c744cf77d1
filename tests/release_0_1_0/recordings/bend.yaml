description: A car stands close ahead in a tight bend.
duration: 1.3 s
road: [{radius: 260 m, turn: 40 deg}]
truck: {speed: 80 km/h}
traffic:
  car: {gap: 45 m}
criteria:
  - {measure: clearance, at_least: 0.5 m}
