description: A sign hangs over the road. To the radar, which measures no height, it stands in the lane.
duration: 8 s
signs: [170 m]
truck: {speed: 85 km/h}
criteria:
  - {measure: warning_level, at_most: 0}
  - {measure: deceleration_demand, at_most: 0}
