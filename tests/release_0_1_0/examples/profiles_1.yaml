extends: truck
vehicle: {wheelbase: 3.9, width: 2.55, bumper: 5.3, steering_ratio: 20}
adapters:
  chassis: {type: can, channel: can0, dbc: [chassis.dbc]}
sensors:
  wheels: {from: chassis, keys: {speed: {mean: [WHEELS.FL, WHEELS.FR]}}}
  imu: {from: ros, topic: /imu/data, mount: {roll: 180 deg}}
  trailer_imu: {role: imu, from: ros, topic: /trailer/imu, keep: 10 s}
plugins:
  cornering: {file: cornering.py, parameters: {limit: 0.2 g}}
