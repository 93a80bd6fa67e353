find_package(absl CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(utf8_range CONFIG REQUIRED)  # Part of protobuf.

add_library(sluice_client STATIC
  addresses.cpp
  backlog.cpp
  bytes.cpp
  call_failure.cpp
  client.cpp
  connection.cpp
  job.cpp
  member_names.cpp
  shared_memory/result_size_estimator.cpp
  shared_memory/shared_memory.cpp
  shared_memory/shared_region.cpp
  stream.cpp
  unix_socket.cpp)
target_include_directories(sluice_client PUBLIC include)
target_link_libraries(sluice_client
  PUBLIC sluice_common Threads::Threads
  PRIVATE sluice_wire utf8_range::utf8_validity)

add_subdirectory(cli)
