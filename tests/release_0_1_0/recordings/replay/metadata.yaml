rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data:
    fusion_format: '1'
    label: Simulated data.
    profile: simulated
  duration:
    nanoseconds: 1286000000
  files:
  - duration:
      nanoseconds: 1286000000
    message_count: 562
    path: replay.mcap
    starting_time:
      nanoseconds_since_epoch: 1767225600014000000
  message_count: 562
  relative_file_paths:
  - replay.mcap
  ros_distro: ''
  starting_time:
    nanoseconds_since_epoch: 1767225600014000000
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 288
    topic_metadata:
      name: /fusion/data
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: 
        RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  - message_count: 8
    topic_metadata:
      name: /fusion/plugins
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: 
        RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  - message_count: 158
    topic_metadata:
      name: /fusion/results
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: 
        RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  - message_count: 32
    topic_metadata:
      name: /fusion/requests
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: 
        RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  - message_count: 76
    topic_metadata:
      name: /fusion/actuators
      offered_qos_profiles: ''
      serialization_format: cdr
      type: fusion_msgs/msg/DataContainer
      type_description_hash: 
        RIHS01_f1c2b7b4999d6427dd31207b0b99e0f09c6269ed7b1d9719e72a7e00aaf4d59c
  version: 8
