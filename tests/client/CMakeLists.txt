sluice_add_gtest(client_test
  SOURCES call_failure_test.cpp client_test.cpp convert_test.cpp failure_test.cpp
    fake_server.cpp shared_memory_test.cpp
  LIBRARIES sluice_client sluice_rpc sluice_native_internals sluice_wire)
target_compile_definitions(client_test PRIVATE
  SLUICE_PUBLIC_HEADERS="${PROJECT_SOURCE_DIR}/common/include/sluice")
sluice_add_gtest(cli_test
  SOURCES file_names_test.cpp files_test.cpp flag_names_test.cpp statistics_test.cpp
  LIBRARIES sluice_cli sluice_wire)
