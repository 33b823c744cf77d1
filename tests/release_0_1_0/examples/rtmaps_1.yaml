extends: truck
adapters:
  rtmaps: {type: rtmaps}
sensors:
  wheels: {from: rtmaps, keys: {speed: {element: speed, unit: km/h}}}
  gnss: {from: rtmaps, stream: Gps.pose, keys: {latitude: 0, longitude: 1}}
actuators:
  acceleration: {to: rtmaps, plugins: [my_function]}
