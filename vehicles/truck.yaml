# The default profile. It reads the standard ROS types from any topic, live or in a bag.
# Start your own with `extends: truck`.

vehicle:
  wheelbase: 3.7
  width: 2.55
  bumper: 5.1
  steering_ratio: 20

adapters:
  ros: {type: ros_topic}

plugins:
  dead_reckoning: {}
