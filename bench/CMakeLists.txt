find_package(nlohmann_json CONFIG REQUIRED)

add_library(sluice_reference STATIC reference/image.cpp reference/reference.cpp)
target_link_libraries(sluice_reference PUBLIC sluice_common)

add_executable(sluice-bench
  main.cpp
  multiply_adds.cu
  rates.cpp
  report.cpp
  settings.cpp
  timing.cpp
  workload.cpp)
target_link_libraries(sluice-bench
  PRIVATE sluice_pipeline sluice_reference sluice_cli11 nlohmann_json::nlohmann_json)

add_executable(sluice-echo echo.cpp)
target_link_libraries(sluice-echo PRIVATE sluice_wire sluice_cli11)
