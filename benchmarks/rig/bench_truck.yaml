# The mock truck of bench_truck.py.
adapters:
  j1939: {type: j1939, interface: virtual, channel: bench}
plugins:
  follow_speed: {file: follow_speed.py}
actuators:
  acceleration:
    to: j1939
    plugins: [follow_speed]
    torque_map: {0: 10, 1: 70}
