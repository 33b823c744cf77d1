extends: truck
adapters:
  body:
    type: can
    channel: can1
    dbc: chassis.dbc
    messages:
      OBD: {id: 0x7E8, signals: {Pid: {byte: 2}, Fuel: {byte: 3, scale: 0.392, unit: "%"}}}
sensors:
  wheels:
    from: body
    keys:
      speed: {mean: [WHEELS.FL, WHEELS.FR], negative_when: {LEVER.Position: R}}
  tank: {from: body, when: {Pid: 0x2F}, keys: {level: OBD.Fuel}}
  front_radar:
    role: radar
    from: body
    mount: {x: 5.1}
    scan: {messages: TRACK_*, counter: Counter}
    when: {Valid: 1}
    keys: {range: Range, bearing: {signal: Angle, scale: -1}}
