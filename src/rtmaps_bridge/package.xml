<?xml version="1.0"?>
<package format="3">
  <name>rtmaps_bridge</name>
  <version>0.1.0</version>
  <description>Adapters that bring a truck's sensors in.</description>
  <maintainer email="maintainers@example.invalid">The maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>python3-setuptools</buildtool_depend>

  <!-- Other message packages, such as radar_msgs and can_msgs, are used where they are installed. -->
  <exec_depend>fusion_core</exec_depend>
  <exec_depend>fusion_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>vision_msgs</exec_depend>

  <!-- scripts/setup adds cantools and asammdf, which rosdep has no system package for. -->
  <exec_depend>python3-bs4</exec_depend>
  <exec_depend>python3-can</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend version_gte="2">python3-pydantic</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
