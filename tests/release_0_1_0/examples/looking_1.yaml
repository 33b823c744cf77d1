extends: truck
plugins:
  gentler: {type: emergency_braking, shadow: true, parameters: {deceleration: 5}}
