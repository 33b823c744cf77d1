"""ROS messages as reports, live or from a bag. rclpy's and rosbags' messages read alike."""
