<?xml version="1.0"?>
<package format="3">
  <name>truck_fusion</name>
  <version>0.1.0</version>
  <description>All that truck.launch.py starts. Depend on this to include that launch file.</description>
  <maintainer email="maintainers@example.invalid">The maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>

  <!-- fusion_core has the launch file, but cannot name the others: they depend on it. -->
  <exec_depend>fusion_core</exec_depend>
  <exec_depend>fusion_plugins</exec_depend>
  <exec_depend>fusion_sim</exec_depend>
  <exec_depend>rtmaps_bridge</exec_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
