cmake_minimum_required(VERSION 3.20)
project(aprilcam)

include(wheel/toolchain.cmake)
find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
set(interface_packages builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package IN LISTS interface_packages)
  find_package(${package} REQUIRED)
endforeach()
generate_interfaces(${interface_packages})
build_where_absent(tf2_msgs)
build_where_absent(apriltag_msgs)

# ament_python_install_package would clash with the generated package of the same name.
install(DIRECTORY src/aprilcam/ DESTINATION "${PYTHON_INSTALL_DIR}/aprilcam" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/aprilcam PATTERN __pycache__ EXCLUDE)

# pip writes its own command. These are tied to the Python that has the dependencies.
if(NOT SKBUILD)
  # A --symlink-install build links to these files, so they need the run bit themselves.
  set(runnable OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  configure_file(scripts/aprilcam.in aprilcam FILE_PERMISSIONS ${runnable} @ONLY)
  configure_file(scripts/python.in python FILE_PERMISSIONS ${runnable} @ONLY)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/python" DESTINATION libexec/aprilcam)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/aprilcam" DESTINATION bin)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/aprilcam" DESTINATION lib/aprilcam)
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  file(GLOB areas LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/test" test/[a-z]*)
  list(FILTER areas EXCLUDE REGEX "\\.")
  foreach(area IN LISTS areas)
    # The tests start many processes, which are slow without cached bytecode.
    ament_add_pytest_test(${area} test/${area}
      TIMEOUT 900 ENV PYTHONDONTWRITEBYTECODE= WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
