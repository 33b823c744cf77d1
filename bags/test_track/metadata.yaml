rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    fusion_format: '1'
    label: Simulated data.
    seed: '1'
  duration:
    nanoseconds: 273982000000
  files:
  - duration:
      nanoseconds: 273982000000
    message_count: 31510
    path: test_track.mcap
    starting_time:
      nanoseconds_since_epoch: 1767225600004000000
  message_count: 31510
  relative_file_paths:
  - test_track.mcap
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1767225600004000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 31510
    topic_metadata:
      name: /fusion/data
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: 
        RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  version: 8
