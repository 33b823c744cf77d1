# Every bundled plugin, on the sensors that lap.py feeds.
extends: simulated
adapters:
  ros: false
  j1939:
    interface: virtual
    channel: lap
    messages:
      OWN_0: {id: 0x100, signals: &two {A: {byte: 0, bits: 16}, B: {byte: 2, bits: 16}}}
      OWN_1: {id: 0x101, signals: *two}
      OWN_2: {id: 0x102, signals: *two}
      OWN_3: {id: 0x103, signals: *two}
      OWN_4: {id: 0x104, signals: *two}
      OWN_5: {id: 0x105, signals: *two}
      OWN_6: {id: 0x106, signals: *two}
      OWN_7: {id: 0x107, signals: *two}
      OWN_8: {id: 0x108, signals: *two}
      OWN_9: {id: 0x109, signals: *two}
  lap: {type: lap}
sensors:
  own_0: {from: j1939, keys: {a: OWN_0.A, b: OWN_0.B}}
  own_1: {from: j1939, keys: {a: OWN_1.A, b: OWN_1.B}}
  own_2: {from: j1939, keys: {a: OWN_2.A, b: OWN_2.B}}
  own_3: {from: j1939, keys: {a: OWN_3.A, b: OWN_3.B}}
  own_4: {from: j1939, keys: {a: OWN_4.A, b: OWN_4.B}}
  own_5: {from: j1939, keys: {a: OWN_5.A, b: OWN_5.B}}
  own_6: {from: j1939, keys: {a: OWN_6.A, b: OWN_6.B}}
  own_7: {from: j1939, keys: {a: OWN_7.A, b: OWN_7.B}}
  own_8: {from: j1939, keys: {a: OWN_8.A, b: OWN_8.B}}
  own_9: {from: j1939, keys: {a: OWN_9.A, b: OWN_9.B}}
plugins:
  watcher: {file: watcher.py}
actuators:
  acceleration: {to: lap, plugins: [emergency_braking, cruise_control], needs_driver: false}
  warning: {to: lap, plugins: [emergency_braking, cruise_control, lane_departure_warning]}
