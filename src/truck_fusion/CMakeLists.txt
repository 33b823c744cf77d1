cmake_minimum_required(VERSION 3.16)
project(truck_fusion NONE)

find_package(ament_cmake REQUIRED)
ament_package()
