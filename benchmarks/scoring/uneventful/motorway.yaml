description: Five minutes of motorway, with bends, signs, traffic that passes and changes lanes, and a breakdown on the shoulder.
duration: 300 s
lanes: 3
road:
  - {length: 300..700 m}
  - {radius: 500..1500 m, turn: 15..40 deg}
  - {length: 200..600 m}
  - {radius: 450..1200 m, turn: -45..-15 deg}
  - {radius: 700..2000 m, turn: 10..30 deg}
  - {length: 400..900 m}
  - {radius: 600..1000 m, turn: -30..30 deg}
  - {length: 500 m}
  - {radius: 500..900 m, turn: 20..50 deg}
signs: [400..900 m, 2000..3000 m, 4200..5500 m]
truck: {speed: 80 km/h}
driver:
  - {cruise: 78..89 km/h, resumes_after: 0 s}
traffic:
  lead: {gap: 130..180 m, speed: 76..84 km/h, kind: truck, script: [{at: 150..200 s, speed: 60 km/h, acceleration: 0.5..1.2}, {at: 225 s, speed: 95 km/h, acceleration: 0.6}]}
  passes: {gap: -300..-150 m, lane: 1, speed: 100..115 km/h}
  races: {gap: -1500..-600 m, lane: 2, speed: 130..170 km/h}
  cuts_in: {gap: -60..-40 m, lane: 1, speed: 100 km/h, script: [{at: 17 s, lane: 0, within: 3..5}, {at: 19 s, speed: 88 km/h, acceleration: 0.8}, {at: 26 s, lane: 1, within: 3}, {at: 28 s, speed: 120 km/h, acceleration: 1}]}
  lorry: {gap: 400..800 m, lane: 1, speed: 62..70 km/h, kind: truck}
  motorcycle: {gap: -2500..-1800 m, lane: 1, speed: 115..130 km/h, kind: motorcycle}
  breakdown: {gap: 1000..5000 m, offset: -3.4..-3.0 m}
criteria:
  - {measure: deceleration_demand, at_most: 3.5}
