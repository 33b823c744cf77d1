description: A cyclist comes up on the near side while the driver signals a turn.
needs: blind_spot_warning
duration: 7 s
barriers: false
truck: {speed: 10 km/h}
driver:
  - {at: 4 s, signal: right}
traffic:
  cyclist: {kind: bicycle, gap: -24 m, offset: -3 m, speed: 19 km/h}
criteria:
  - {measure: warning_level, at_least: 2, cause: blind_spot}
