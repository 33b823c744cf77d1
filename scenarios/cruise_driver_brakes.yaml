description: A touch of the brake cancels cruise control, and it stays cancelled.
needs: cruise_control
duration: 8 s
truck: {speed: 75 km/h}
driver:
  - {cruise: 85 km/h}
  - {at: 4 s, brake: 1.5}
  - {at: 5 s, brake: 0, speed: 70 km/h}
criteria:
  - {measure: acceleration_demand, at_least: 0.3 m/s^2, until: 4 s}
  - {measure: commanded_time, at_most: 0 s, from: 4.2 s}
