find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_library(sluice_cli STATIC
  busy_time.cpp
  command_line.cpp
  console.cpp
  contact_sheet.cpp
  describe.cpp
  describe_taps.cpp
  destination.cpp
  file_names.cpp
  files.cpp
  filter_command.cpp
  filter_run.cpp
  histogram.cpp
  interrupts.cpp
  load/chart.cpp
  load/comparison.cpp
  load/driver.cpp
  load/figures.cpp
  load/job_setup.cpp
  load/json.cpp
  load/load_command.cpp
  load/page.cpp
  load/synthetic.cpp
  load/text.cpp
  load/verifier.cpp
  load/workload.cpp
  name_clashes.cpp
  outcome.cpp
  preview.cpp
  private_server.cpp
  recipe_file.cpp
  report_file.cpp
  server_link.cpp
  session.cpp
  side_job.cpp
  small_job.cpp
  statistics.cpp
  summary.cpp
  target.cpp
  timings_file.cpp
  trace_file.cpp
  walk.cpp)
target_link_libraries(sluice_cli
  PUBLIC sluice_client absl::flat_hash_set
  PRIVATE sluice_cli11 sluice_wire indicators::indicators nlohmann_json::nlohmann_json)

add_executable(sluice main.cpp)
target_link_libraries(sluice PRIVATE sluice_cli absl::log_globals)
