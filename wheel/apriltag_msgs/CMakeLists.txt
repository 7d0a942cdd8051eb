cmake_minimum_required(VERSION 3.20)
project(apriltag_msgs)

include(../toolchain.cmake)
find_package(ament_cmake REQUIRED)
find_package(std_msgs REQUIRED)
generate_interfaces(std_msgs)
ament_package()
