sluice_add_pytests()

# It lies among the tests' programs, so that they find it on PATH.
add_library(sluice-sync-log MODULE sync_log.cpp)
set_target_properties(sluice-sync-log PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(sluice-sync-log PRIVATE ${CMAKE_DL_LIBS})
