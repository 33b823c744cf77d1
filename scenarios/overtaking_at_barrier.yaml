description: The driver signals left behind a slow truck, but there is only the barrier.
duration: 6 s
truck: {speed: 80 km/h, lane: 1}
driver:
  - {cruise: 85 km/h}
  - {at: 1 s, signal: left}
traffic:
  slow_truck: {gap: 90 m, lane: 1, speed: 60 km/h, kind: truck}
criteria:
  - {measure: greatest_offset, at_most: 0.3 m}
