find_package(hwy CONFIG REQUIRED)

sluice_add_gtest(sluice-kernel-tests
  SOURCES
    blocks_test.cpp cases_test.cpp choice_test.cpp cpu_methods_test.cpp cpu_test.cpp crop_test.cpp grey_test.cpp
    harness.cpp library_test.cpp other_cards_test.cpp pieces_test.cpp property_test.cpp
    random_case.cpp selection_test.cpp strips_test.cpp tensor_test.cpp whole_jobs_test.cpp
    whole_rows_test.cpp windows_test.cpp
  LIBRARIES sluice_cpu sluice_cuda sluice_reference hwy::hwy)
