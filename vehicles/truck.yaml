# The default profile. It reads J1939 and the standard ROS types, live or recorded, and sends nothing.
# Start your own with `extends: truck`.

vehicle:
  wheelbase: 3.7
  width: 2.55
  length: 16.5
  bumper: 5.1
  steering_ratio: 20

adapters:
  j1939: {type: j1939}
  ros: {type: ros_topic}

plugins:
  dead_reckoning: {}
  localization: {}
  object_tracker: {}
  free_space: {}
  emergency_braking: {}
  cruise_control: {}
  lane_departure_warning: {}
  blind_spot_warning: {}
  moving_off_warning: {}
