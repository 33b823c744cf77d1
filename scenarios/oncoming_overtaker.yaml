description: An oncoming driver who has overtaken leaves the truck's lane three seconds before they meet.
duration: 8 s
barriers: false
truck: {speed: 60 km/h}
traffic:
  car: {gap: 252 m, speed: -90 km/h, script: [{at: 3 s, lane: 1, within: 2.5 s}]}
criteria:
  - {measure: deceleration_demand, at_most: 0}
