extends: truck
sensors:
  imu: {from: ros, topic: /imu/data}
  trailer_imu: {role: imu, from: ros, topic: /trailer/imu}
plugins:
  trailer_route:
    type: dead_reckoning
    inputs: {imu: trailer_imu}
    results: {dead_reckoning: trailer_route}
