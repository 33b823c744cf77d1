rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    fusion_format: '1'
    label: Simulated data.
    profile: simulated
    resolved_profile: '{"vehicle": {"wheelbase": 3.7, "width": 2.55, "length": 16.5, "bumper": 5.1, "steering_ratio": 20}, "adapters": {"j1939": {"type": "j1939"}, "ros": {"type": "ros_topic"}}, "sensors": {"radar": {"mount": {"x": 5.1}, "field_of_view": {"range": 180, "angle": "40 deg"}}, "camera": {"mount": {"x": 4.6}, "field_of_view": {"range": 120, "angle": "50 deg"}}, "left_radar": {"role": "radar", "mount": {"x": 4.9, "y": 1.2, "yaw": "110 deg"}, "field_of_view": {"range": 90, "angle": "150 deg"}}, "right_radar": {"role": "radar", "mount": {"x": 4.9, "y": -1.2, "yaw": "-110 deg"}, "field_of_view": {"range": 90, "angle": "150 deg"}}, "laser": {"mount": {"x": 5.1}, "field_of_view": {"range": 40, "angle": "180 deg"}}}, "actuators": {}, "results": {}, "plugins": {"dead_reckoning": {}, "localization": {}, "object_tracker": {}, "free_space": {}, "emergency_braking": {}, "cruise_control": {}, "lane_departure_warning": {}, "blind_spot_warning": {}, "moving_off_warning": {}, "overtaking": {}}}'
  duration:
    nanoseconds: 273986000000
  files:
  - duration:
      nanoseconds: 273986000000
    message_count: 61679
    path: replay.mcap
    starting_time:
      nanoseconds_since_epoch: 1767225600014000000
  message_count: 61679
  relative_file_paths:
  - replay.mcap
  ros_distro: ''
  starting_time:
    nanoseconds_since_epoch: 1767225600014000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 61679
    topic_metadata:
      name: /fusion/data
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  version: 8
