"""The ROS 2 nodes. They move messages; the engine holds the logic."""
