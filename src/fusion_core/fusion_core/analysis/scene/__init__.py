"""The scene from above, as plain shapes, which report.html, rviz and `fusion view` all show."""
