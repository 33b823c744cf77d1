description: Cars come the other way in their own lane, where one bend turns into the opposite one.
duration: 11 s
barriers: false
road: [{length: 40 m}, {radius: 180 m, turn: 25 deg}, {radius: 180 m, turn: -30 deg}]
truck: {speed: 60 km/h}
traffic:
  first: {gap: 110 m, lane: 1, speed: -65 km/h}
  second: {gap: 220 m, lane: 1, speed: -65 km/h, kind: truck}
  third: {gap: 300 m, lane: 1, speed: -65 km/h}
criteria:
  - {measure: warning_level, at_most: 0}
  - {measure: deceleration_demand, at_most: 0}
