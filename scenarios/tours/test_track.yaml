description: One lap of an oval that puts every plugin to work. The bundled run comes from it.
duration: 274 s
road:
  - {length: 785 m}
  - {radius: 260 m, turn: 180 deg}
  - {length: 577.15 m}
  - {radius: 120 m, turn: 60 deg}
  - {radius: 120 m, turn: -120 deg}
  - {radius: 120 m, turn: 60 deg}
  - {length: 577.15 m}
  - {radius: 260 m, turn: 180 deg}
driver:
  - {speed: 0}
  - {at: 5 s, speed: 80 km/h}
  - {at: 38 s, drift: -0.3}
  - {at: 40.5 s, lane: 0}
  - {at: 92 s, cruise: 80 km/h}
  - {at: 112 s, speed: 80 km/h}
  - {at: 218 s, cruise: 80 km/h}
  - {at: 230 s, signal: left}
  - {at: 234 s, signal: none}
  - {at: 256 s, speed: 80 km/h}
sensors:
  gnss: {dies: 60 s, returns: 85 s}
traffic:
  fast_car: {appears: 14 s, leaves: 50 s, gap: -80 m, lane: 1, speed: 95 km/h}
  cutting_in:
    appears: 88 s
    leaves: 135 s
    gap: 70 m
    lane: 1
    speed: 62 km/h
    script: [{at: 94 s, lane: 0}, {at: 106 s, speed: 90 km/h}]
  slow_truck: {appears: 218 s, leaves: 260 s, gap: 150 m, speed: 45 km/h, kind: truck}
  broken_down: {appears: 257 s, gap: 190 m}
criteria:
  - {measure: clearance, at_least: 0.5 m}
  - {measure: overshoot_at_warning, at_most: 0.3 m, until: 45 s}
  - {measure: warning_level, at_most: 0, from: 45 s, until: 256 s}
  - {measure: greatest_offset, at_least: 3.2 m, from: 230 s}
  - {measure: warning_before_braking, at_least: 1.4 s}
  - {measure: final_speed, at_most: 0.01 m/s}
