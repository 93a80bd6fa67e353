# Built as a user builds it: from the installed headers alone, against the shared library.
add_executable(sluice-release-program program.cpp)
target_include_directories(sluice-release-program PRIVATE
  ${PROJECT_SOURCE_DIR}/client/include ${PROJECT_SOURCE_DIR}/common/include)
target_link_libraries(sluice-release-program PRIVATE sluice_client_shared)
sluice_add_pytests()
