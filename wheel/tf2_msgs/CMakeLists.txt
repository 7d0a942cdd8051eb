cmake_minimum_required(VERSION 3.20)
project(tf2_msgs)

include(../toolchain.cmake)
find_package(ament_cmake REQUIRED)
find_package(geometry_msgs REQUIRED)
generate_interfaces(geometry_msgs)
ament_package()
