cmake_minimum_required(VERSION 3.16)
project(fusion_msgs)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs)

if(BUILD_TESTING)
  # The ROS 2 wheels come without it; scripts/test runs the same tests there.
  find_package(ament_cmake_pytest QUIET)
  if(ament_cmake_pytest_FOUND)
    ament_add_pytest_test(interfaces test/test_interfaces.py TIMEOUT 900)
  endif()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
