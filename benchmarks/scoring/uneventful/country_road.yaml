description: Four minutes of country road, with tight bends, oncoming traffic, a lay-by and a cyclist on a path.
duration: 240 s
lanes: 2
barriers: false
road:
  - {length: 150..400 m}
  - {radius: 150..400 m, turn: 20..60 deg}
  - {length: 80..300 m}
  - {radius: 120..300 m, turn: -70..-25 deg}
  - {radius: 200..500 m, turn: 20..45 deg}
  - {length: 300..600 m}
  - {radius: 90..200 m, turn: -60..60 deg}
  - {length: 200..500 m}
  - {radius: 250..600 m, turn: -50..-20 deg}
  - {length: 400 m}
  - {radius: 150..300 m, turn: 30..70 deg}
truck: {speed: 50 km/h}
driver:
  - {speed: 50..70 km/h, resumes_after: 0 s}
traffic:
  overtakes: {gap: -60 m, lane: 1, speed: 95 km/h, script: [{at: 12..14 s, lane: 0, within: 3..4}]}
  oncoming_1: {gap: 900..1500 m, lane: 1, speed: -90..-60 km/h}
  oncoming_2: {gap: 1600..2600 m, lane: 1, speed: -70..-50 km/h, kind: truck}
  oncoming_3: {gap: 2700..4000 m, lane: 1, speed: -100..-70 km/h}
  oncoming_4: {gap: 4100..6000 m, lane: 1, speed: -80..-60 km/h, kind: bus}
  lay_by: {gap: 300..3000 m, offset: -5..-3.6 m}
  cyclist: {gap: 300..1500 m, offset: -5.5..-4 m, speed: 12..22 km/h, kind: bicycle}
criteria:
  - {measure: deceleration_demand, at_most: 0}
