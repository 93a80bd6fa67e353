# find_package(sluice) gives the C++ client as sluice::client, and the library that filters without a
# server as sluice::native.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET sluice::client)
  include("${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake")
  # A process has one C++ runtime, and an older compiler's lacks what these libraries call.
  get_filename_component(_sluice_libraries "${CMAKE_CURRENT_LIST_DIR}/../../sluice" ABSOLUTE)
  set_property(TARGET sluice::client sluice::native APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    "${_sluice_libraries}/libstdc++.so.6" Threads::Threads)
  unset(_sluice_libraries)
endif()
