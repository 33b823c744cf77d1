# A Toyota RAV4 as recorded in comma.ai's comma2k19 data set: an example of raw CAN.
# The DBC files are opendbc's, and are expected in the folder that FUSION_RECORDINGS names.
extends: truck

vehicle: {wheelbase: 2.65, width: 1.85, length: 4.6, bumper: 3.6, steering_ratio: 16.9}

adapters:
  j1939: false
  chassis:
    type: can
    channel: can0
    dbc: $FUSION_RECORDINGS/rav4_highway/_toyota_2017.dbc
  radar_bus:
    type: can
    channel: can1
    dbc: $FUSION_RECORDINGS/rav4_highway/toyota_adas.dbc

sensors:
  wheels:
    from: chassis
    keys:
      speed:
        mean:
          - WHEEL_SPEEDS.WHEEL_SPEED_FL
          - WHEEL_SPEEDS.WHEEL_SPEED_FR
          - WHEEL_SPEEDS.WHEEL_SPEED_RL
          - WHEEL_SPEEDS.WHEEL_SPEED_RR
  imu:
    from: chassis
    keys:
      yaw_rate: KINEMATICS.YAW_RATE
  radar:
    from: radar_bus
    mount: {x: 2.7}
    scan: {messages: TRACK_A_*, counter: COUNTER}
    when: {VALID: 1}
    keys:
      x: LONG_DIST
      y: {signal: LAT_DIST, scale: -1}
      vx: REL_SPEED
