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

# Each program is tied to the Python that has the dependencies. A wheel finds that beside itself.
set(python "${Python3_EXECUTABLE}")
if(SKBUILD)
  set(python "$(dirname \"$0\")/../../bin/python3")
endif()
function(install_program name module folder)
  # A --symlink-install build links to this file, so it needs the run bit itself.
  configure_file(scripts/program.in programs/${name} @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  install(PROGRAMS "${CMAKE_CURRENT_BINARY_DIR}/programs/${name}" DESTINATION ${folder})
endfunction()
foreach(node IN ITEMS camera_node field_node journal_node)
  install_program(${node} "aprilcam.bringup.executables ${node}" lib/aprilcam)
endforeach()
install_program(web_node aprilcam.web lib/aprilcam)
install_program(mcp_node aprilcam.mcp lib/aprilcam)
install_program(plan aprilcam.bringup.planning libexec/aprilcam)
install_program(aprilcam aprilcam lib/aprilcam)
if(NOT SKBUILD)  # pip writes its own command
  install_program(aprilcam aprilcam bin)
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  file(GLOB areas LIST_DIRECTORIES true RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/test" test/[a-z]*)
  list(FILTER areas EXCLUDE REGEX "\\.|^support$")
  foreach(area IN LISTS areas)
    # The tests start many processes, which are slow without cached bytecode.
    ament_add_pytest_test(${area} test/${area}
      TIMEOUT 900 ENV PYTHONDONTWRITEBYTECODE= WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
  # The longest start first, so that none is left running alone at the end.
  set_tests_properties(web bringup PROPERTIES COST 1000)
  set_tests_properties(takes poses vision calibration cameras PROPERTIES COST 500)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
