<?xml version="1.0"?>
<package format="3">
  <name>fusion_plugins</name>
  <version>0.1.0</version>
  <description>Fusion plugins and user functions.</description>
  <maintainer email="maintainers@example.invalid">The maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>python3-setuptools</buildtool_depend>

  <exec_depend>fusion_core</exec_depend>

  <exec_depend>python3-numpy</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-matplotlib</test_depend>
  <test_depend>python3-pymap3d</test_depend>
  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
