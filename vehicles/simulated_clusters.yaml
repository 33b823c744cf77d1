# The simulated truck with radars that give raw clusters, with all the roadside's clutter.
extends: simulated

sensors:
  radar: {output: clusters}
  left_radar: {output: clusters}
  right_radar: {output: clusters}
