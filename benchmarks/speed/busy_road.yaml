description: A minute of bends in dense traffic.
duration: 60 s
lanes: 3
road: [{length: 200 m}, {radius: 500 m, turn: 50 deg}, {radius: 400 m, turn: -70 deg}]
truck: {speed: 80 km/h}
traffic:
  lead: {gap: 45 m, speed: 80 km/h, kind: truck}
  second: {gap: 100 m, speed: 80 km/h}
  follower: {gap: -60 m, speed: 80 km/h, kind: truck}
  passing_1: {gap: -40 m, lane: 1, speed: 100 km/h}
  passing_2: {gap: -120 m, lane: 1, speed: 100 km/h}
  passing_3: {gap: -200 m, lane: 1, speed: 100 km/h}
  passing_4: {gap: -280 m, lane: 1, speed: 100 km/h}
  fast_1: {gap: -100 m, lane: 2, speed: 130 km/h}
  fast_2: {gap: -350 m, lane: 2, speed: 130 km/h}
  fast_3: {gap: -600 m, lane: 2, speed: 130 km/h}
criteria: [{measure: clearance, at_least: 0.5 m}]
