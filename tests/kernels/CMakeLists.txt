find_package(hwy CONFIG REQUIRED)

sluice_add_gtest(sluice-kernel-tests
  SOURCES
    bands_test.cpp cases_test.cpp cpu_test.cpp harness.cpp property_test.cpp random_case.cpp
    selection_test.cpp windows_test.cpp
  LIBRARIES sluice_kernels sluice_reference hwy::hwy)
