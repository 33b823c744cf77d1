extends: truck
adapters:
  j1939: {channel: can0}
  body: {type: can, channel: can1, dbc: chassis.dbc}
actuators:
  acceleration:
    to: j1939
    plugins: [emergency_braking, cruise_control]
    limits: {demand: {value: [-6, 1], rate: [-20, 2]}}
    torque_map: {0: 10, 1.0: 80}
  steer:
    to: ros
    plugins: [lane_keeping]
    limits: {curvature: {value: {10: 0.02, 90 km/h: 0.003}}}
    topic: /steering/request
    type: my_msgs/msg/Steer
    fields: {curvature: curvature, enable: true}
  deflector:
    keys: {angle: rad}
    to: body
    plugins: [aero]
    limits: {angle: [0, 30 deg]}
    message: DEFLECTOR
    signals: {Angle: angle, Enable: 1}
    counter: Alive
    checksum: {signal: Check, method: crc8}
results:
  dead_reckoning:
    to: ros
    topic: /route/point
    type: geometry_msgs/msg/PointStamped
    fields: {point.x: x, point.y: y, header.frame_id: {value: odom}}
