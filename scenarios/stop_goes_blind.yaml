description: Every forward sensor dies early in an emergency stop. The stop goes on, and then the driver is told.
needs: emergency_braking
duration: 10 s
truck: {speed: 60 km/h}
sensors:
  radar: {dies: 3.2 s}
  camera: {dies: 3.2 s}
traffic:
  target: {gap: 80 m}
criteria:
  - {measure: clearance, at_least: 0.1 m}
  - {measure: warning_level, at_least: 1, cause: emergency_braking_off}
