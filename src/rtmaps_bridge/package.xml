<?xml version="1.0"?>
<package format="3">
  <name>rtmaps_bridge</name>
  <version>0.1.0</version>
  <description>Adapters that bring a truck's sensors in.</description>
  <maintainer email="maintainers@example.invalid">The maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- vision_msgs is optional: it is used where it is installed. -->
  <exec_depend>fusion_core</exec_depend>
  <exec_depend>fusion_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_runtime_py</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
