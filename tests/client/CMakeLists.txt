sluice_add_gtest(client_test
  SOURCES call_failure_test.cpp client_test.cpp fake_server.cpp sharing_test.cpp
  LIBRARIES sluice_client sluice_cpu sluice_rpc sluice_wire)
sluice_add_gtest(cli_test
  SOURCES file_names_test.cpp files_test.cpp statistics_test.cpp
  LIBRARIES sluice_cli)
