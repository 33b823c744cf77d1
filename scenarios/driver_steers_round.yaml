description: At 80 km/h the driver signals and steers round a car that stands. Nothing brakes.
duration: 11 s
truck: {speed: 80 km/h}
driver:
  - {at: 1 s, signal: left, lane: 1}
traffic:
  car: {gap: 150 m}
criteria:
  - {measure: clearance, at_least: 0.5 m}
  - {measure: deceleration_demand, at_most: 0 m/s^2}
