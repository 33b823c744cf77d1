"""Converts reports to standard ROS 2 messages, for rviz, rqt, Foxglove and PlotJuggler."""
