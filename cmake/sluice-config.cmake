# find_package(sluice) gives the C++ client as sluice::client.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET sluice::client)
  include("${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake")
  # A process has one C++ runtime, and an older compiler's lacks what the client and gRPC call.
  get_filename_component(_sluice_libraries "${CMAKE_CURRENT_LIST_DIR}/../../sluice" ABSOLUTE)
  target_link_libraries(sluice::client INTERFACE
    "${_sluice_libraries}/libstdc++.so.6" Threads::Threads)
  unset(_sluice_libraries)
endif()
