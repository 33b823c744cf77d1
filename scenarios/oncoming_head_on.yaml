description: A car comes the other way in the truck's lane, and stays there. Braking lessens the impact.
needs: emergency_braking
duration: 9 s
barriers: false
truck: {speed: 60 km/h}
traffic:
  car: {gap: 220 m, speed: -60 km/h}
criteria:
  - {measure: impact_speed, at_most: 90 km/h}
