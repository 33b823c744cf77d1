description: The driver signals, but a car comes up in the next lane. The truck waits for it, then pulls out.
needs: overtaking
duration: 24 s
truck: {speed: 65 km/h}
driver:
  - {cruise: 85 km/h}
  - {at: 2 s, signal: left}
traffic:
  slow_truck: {gap: 42 m, speed: 65 km/h, kind: truck}
  car: {gap: -60 m, lane: 1, speed: 85 km/h}
criteria:
  - {measure: greatest_offset, at_most: 0.2 m, until: 11 s}
  - {measure: greatest_offset, at_least: 3.2 m, from: 11 s}
  - {measure: clearance, at_least: 0.5 m}
