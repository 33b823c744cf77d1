extends: truck
vehicle: {wheelbase: 3.9, bumper: 5.3}
adapters:
  j1939: {channel: can1}
sensors:
  wheels: {from: j1939, sender: 0x0B}
  imu: {from: j1939, keys: {yaw_rate: {signal: VDC2.YawRate, scale: -1}}}
plugins:
  cornering: {file: cornering.py}
actuators:
  acceleration: {to: j1939, plugins: [cornering]}
