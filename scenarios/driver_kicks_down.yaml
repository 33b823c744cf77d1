description: The driver overrides emergency braking with a kick-down, and steers past the car.
needs: emergency_braking
duration: 9 s
truck: {speed: 80 km/h}
driver:
  - {at: 2.8 s, lane: 1}
  - {at: 5.2 s, kick_down: true}
traffic:
  target: {gap: 150 m}
criteria:
  - {measure: deceleration_demand, at_least: 4 m/s^2, until: 5.2 s}
  - {measure: commanded_time, at_most: 0 s, from: 5.4 s}
  - {measure: least_speed, at_least: 40 km/h}
  - {measure: clearance, at_least: 0.1 m}
