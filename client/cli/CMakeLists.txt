find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(ZLIB REQUIRED)

add_library(sluice_cli STATIC
  blocks/block_round.cpp
  blocks/block_run.cpp
  blocks/block_size.cpp
  blocks/disk_store.cpp
  blocks/large_file.cpp
  blocks/large_files.cpp
  blocks/mapped_file.cpp
  command_context.cpp
  command_line.cpp
  completion.cpp
  console.cpp
  describe.cpp
  describe_taps.cpp
  file_names.cpp
  files.cpp
  filter/also_text.cpp
  filter/chooser.cpp
  filter/committer.cpp
  filter/contact_sheet.cpp
  filter/destination.cpp
  filter/dry_run.cpp
  filter/file_list.cpp
  filter/filter_command.cpp
  filter/filter_run.cpp
  filter/name_clashes.cpp
  filter/passed_over.cpp
  filter/preview.cpp
  filter/result_stamp.cpp
  filter/side_cars.cpp
  filter/small_run.cpp
  filter/target.cpp
  filter/warning_log.cpp
  filter/world_file.cpp
  flag_names.cpp
  helper_requests.cpp
  interrupts.cpp
  load/chart.cpp
  load/comparison.cpp
  load/figures.cpp
  load/generator.cpp
  load/job_setup.cpp
  load/json.cpp
  load/load_command.cpp
  load/page.cpp
  load/synthetic.cpp
  load/text.cpp
  load/verifier.cpp
  load/workload.cpp
  patterns.cpp
  private_server.cpp
  profile_file.cpp
  read_files.cpp
  recipe_file.cpp
  report/busy_time.cpp
  report/histogram.cpp
  report/outcome.cpp
  report/report_file.cpp
  report/statistics.cpp
  report/summary.cpp
  report/timings_file.cpp
  report/trace_file.cpp
  server_link.cpp
  walk.cpp)
target_link_libraries(sluice_cli
  PUBLIC sluice_client absl::flat_hash_map absl::flat_hash_set
  PRIVATE sluice_cli11 sluice_codecs sluice_cores sluice_outlines sluice_wire indicators::indicators libdeflate::libdeflate_shared
    nlohmann_json::nlohmann_json ZLIB::ZLIB)

add_executable(sluice main.cpp)
target_link_libraries(sluice PRIVATE sluice_cli absl::log_globals)
