description: A minute in town, with parked cars, a lead and a turn, at the speeds of the nuScenes drives.
duration: 60 s
lanes: 2
barriers: false
road:
  - {length: 80..160 m}
  - {radius: 60..300 m, turn: 25 deg}
  - {length: 60 m}
  - {radius: 10..19 m, turn: -90 deg}
  - {length: 120 m}
  - {radius: 150 m, turn: -20 deg}
truck: {speed: 20 km/h}
driver: [{speed: 16..43 km/h, resumes_after: 0 s}]
traffic:
  parked_1: {gap: 30..60 m, offset: -4}
  parked_2: {gap: 66..78 m, offset: -4}
  parked_3: {gap: 330..400 m, offset: -4}
  oncoming_1: {gap: 90..140 m, lane: 1, speed: -30 km/h}
  oncoming_2: {gap: 400..600 m, lane: 1, speed: -30 km/h}
criteria:
  - {measure: deceleration_demand, at_most: 0}
