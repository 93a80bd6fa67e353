sluice_add_gtest(server_test
  SOURCES batcher_test.cpp budget_test.cpp devices_test.cpp pipeline_test.cpp
  LIBRARIES sluice_pipeline)
sluice_add_pytests()
