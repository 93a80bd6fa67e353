sluice_add_gtest(server_test
  SOURCES batcher_test.cpp budget_test.cpp devices_test.cpp late_engines_test.cpp needs_test.cpp
    pipeline_test.cpp several_results_test.cpp
  LIBRARIES sluice_pipeline sluice_cpu sluice_emulated_codecs)
# Apart, as it replaces operator new.
sluice_add_gtest(allocation_failure_test
  SOURCES allocation_failure_test.cpp ../failing_allocator.cpp
  LIBRARIES sluice_pipeline sluice_codecs sluice_cpu)
add_executable(sluice-faulty-server faulty_server.cpp)
target_link_libraries(sluice-faulty-server PRIVATE sluice_serve)
sluice_add_pytests()
