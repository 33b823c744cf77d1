"""Reads ROS 1 and ROS 2 bags, even damaged ones, and writes the framework's own."""
