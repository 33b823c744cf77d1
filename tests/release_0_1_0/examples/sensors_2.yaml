extends: truck
sensors:
  leader: {from: ros, topic: /v2v/leader, keys: {accel: motion.accel, gap: "gaps[0]"}}
  camera:
    from: ros
    topic: /camera/tracks
    when: {"tracks[].valid": true}
    keys:
      x: tracks[].position.x
      y: {field: "tracks[].position.y", unit: cm}
