sluice_add_gtest(common_test
  SOURCES catalogue_test.cpp chain_test.cpp cores_test.cpp kernel_test.cpp operation_test.cpp
    taps_text_test.cpp text_test.cpp thread_pool_test.cpp
  LIBRARIES sluice_cores)
