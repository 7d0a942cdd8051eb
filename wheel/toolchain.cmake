# Interface generation that works on a ROS distribution and on the ROS wheels alike.

set(Python3_FIND_UNVERSIONED_NAMES FIRST)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND "${Python3_EXECUTABLE}" -c "import ros_wheels_bootstrapper as b, pathlib; print(pathlib.Path(b.__file__.partition('/site-packages/')[0]).parents[1])"
  OUTPUT_VARIABLE ROS_WHEELS_PREFIX OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)

# The wheels export include folders of the machine that built them.
function(drop_missing_includes)
  get_directory_property(targets IMPORTED_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(folders)
      list(FILTER folders EXCLUDE REGEX "^/opt/python/")
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
    endif()
  endforeach()
endfunction()

if(ROS_WHEELS_PREFIX)
  list(APPEND CMAKE_PREFIX_PATH "${ROS_WHEELS_PREFIX}")
  set(ENV{AMENT_PREFIX_PATH} "${ROS_WHEELS_PREFIX}")
  cmake_language(DEFER CALL drop_missing_includes)
endif()

macro(generate_interfaces)
  find_package(rosidl_default_generators REQUIRED)
  if(ROS_WHEELS_PREFIX)
    # Nothing can use C++ types without rclcpp, and they are most of the build's time.
    list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
  endif()
  file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv action/*.action)
  # The Python generator binds every type that it finds in its output, even one whose file has gone.
  if(NOT interfaces STREQUAL GENERATED_INTERFACES)
    file(REMOVE_RECURSE "${CMAKE_CURRENT_BINARY_DIR}/rosidl_generator_py")
    set(GENERATED_INTERFACES "${interfaces}" CACHE INTERNAL "")
  endif()
  rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${ARGN})
  # CMake refuses to export NumPy's headers from a venv that lies inside the checkout.
  set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
  if(ROS_WHEELS_PREFIX)
    set_target_properties(
      ${PROJECT_NAME}__rosidl_typesupport_fastrtps_c ${PROJECT_NAME}__rosidl_typesupport_c
      ${PROJECT_NAME}__rosidl_generator_py
      PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 40)
  endif()
endmacro()

# Two copies of an interface package on one library path break each other, so the real one always wins.
function(build_where_absent package)
  find_package(${package} QUIET)
  if(${package}_FOUND)
    return()
  endif()
  include(ExternalProject)
  set(stage "${CMAKE_CURRENT_BINARY_DIR}/${package}-stage")
  ExternalProject_Add(${package}
    SOURCE_DIR "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${package}"
    CMAKE_ARGS "-DCMAKE_INSTALL_PREFIX=${stage}" "-DPython3_EXECUTABLE=${Python3_EXECUTABLE}"
      "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}" -DPYTHON_INSTALL_DIR=python -DBUILD_TESTING=OFF)
  install(DIRECTORY "${stage}/lib/" DESTINATION lib)
  install(DIRECTORY "${stage}/python/${package}" DESTINATION "${PYTHON_INSTALL_DIR}" PATTERN __pycache__ EXCLUDE)
endfunction()
