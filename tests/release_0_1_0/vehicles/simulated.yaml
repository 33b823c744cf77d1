# The simulated truck, as in `fusion simulate` and in the bundled run.
extends: truck

sensors:
  radar: {mount: {x: 5.1}, field_of_view: {range: 180, angle: 40 deg}}
  camera: {mount: {x: 4.6}, field_of_view: {range: 120, angle: 50 deg}}
  left_radar:
    role: radar
    mount: {x: 4.9, y: 1.2, yaw: 110 deg}
    field_of_view: {range: 90, angle: 150 deg}
  right_radar:
    role: radar
    mount: {x: 4.9, y: -1.2, yaw: -110 deg}
    field_of_view: {range: 90, angle: 150 deg}
  laser: {mount: {x: 5.1}, field_of_view: {range: 40, angle: 180 deg}}

plugins:
  overtaking: {}
