"""The ways to run the engine without ROS."""
