description: A child walks across at 5 km/h, and would be in the middle of the lane when the truck arrives.
needs: emergency_braking
duration: 7 s
barriers: false
truck: {speed: 20 km/h}
traffic:
  child: {kind: child, gap: 22 m, offset: -5.5 m, speed: 5 km/h, heading: 90 deg}
criteria:
  - {measure: clearance, at_least: 0.1 m}
