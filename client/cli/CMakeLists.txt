find_package(indicators CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(aws-c-s3 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(Iconv REQUIRED)
# Its shared library would load libxml2 and ICU for other formats: 40 MB, and time at every start.
find_library(ARCHIVE_LIBRARY libarchive.a REQUIRED)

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
  filter/contact_sheet.cpp
  filter/dry_run.cpp
  filter/file_list.cpp
  filter/filter_command.cpp
  filter/filter_run.cpp
  filter/members.cpp
  filter/name_clashes.cpp
  filter/passed_over.cpp
  filter/preview.cpp
  filter/run_log.cpp
  filter/side_cars.cpp
  filter/small_run.cpp
  filter/tar_flow.cpp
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
  storage/entry.cpp
  storage/inputs.cpp
  storage/listing.cpp
  storage/local/committer.cpp
  storage/local/destination.cpp
  storage/local/local_sink.cpp
  storage/local/local_source.cpp
  storage/local/read_files.cpp
  storage/local/result_stamp.cpp
  storage/local/side_car_files.cpp
  storage/local/walk.cpp
  storage/names.cpp
  storage/s3/bucket_sink.cpp
  storage/s3/bucket_source.cpp
  storage/s3/crt.cpp
  storage/s3/endpoint.cpp
  storage/s3/object_list.cpp
  storage/s3/object_reader.cpp
  storage/s3/object_writer.cpp
  storage/s3/s3_client.cpp
  storage/s3/s3_message.cpp
  storage/shard.cpp
  storage/sinks.cpp
  storage/tar/gunzip_stream.cpp
  storage/tar/ordered_tar.cpp
  storage/tar/tar_header.cpp
  storage/tar/tar_reader.cpp
  storage/tar/tar_writer.cpp)
target_link_libraries(sluice_cli
  PUBLIC sluice_client absl::flat_hash_map absl::flat_hash_set
  PRIVATE sluice_cli11 sluice_codecs sluice_cores sluice_outlines sluice_wire indicators::indicators libdeflate::libdeflate_shared
    nlohmann_json::nlohmann_json AWS::aws-c-s3 OpenSSL::Crypto pugixml::pugixml ${ARCHIVE_LIBRARY} Iconv::Iconv ZLIB::ZLIB)

add_executable(sluice main.cpp)
target_link_libraries(sluice PRIVATE sluice_cli absl::log_globals)
# It touches no pixel, and -O3 would only lengthen a first build.
target_compile_options(sluice_cli PRIVATE -O2)
# It compiles last, and as one unit would leave the other cores idle.
set_target_properties(sluice_cli PROPERTIES UNITY_BUILD_BATCH_SIZE 48)
