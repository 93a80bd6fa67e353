find_package(CLI11 CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_library(sluice_cli STATIC
  busy_time.cpp
  command_line.cpp
  console.cpp
  describe.cpp
  destination.cpp
  file_names.cpp
  files.cpp
  filter_command.cpp
  filter_run.cpp
  histogram.cpp
  interrupts.cpp
  outcome.cpp
  private_server.cpp
  statistics.cpp
  summary.cpp
  timings_file.cpp
  walk.cpp)
target_link_libraries(sluice_cli
  PUBLIC sluice_client
  PRIVATE CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)

add_executable(sluice main.cpp)
target_link_libraries(sluice PRIVATE sluice_cli)
