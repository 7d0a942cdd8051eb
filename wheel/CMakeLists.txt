# What `pip install .` builds: the same package, laid out as a wheel.
cmake_minimum_required(VERSION 3.20)
project(aprilcam_wheel)

set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
set(BUILD_TESTING OFF CACHE BOOL "" FORCE)
set(PYTHON_INSTALL_DIR "../platlib" CACHE STRING "" FORCE)
add_subdirectory(.. aprilcam)
