find_package(spdlog CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)

add_library(sluice_pipeline STATIC
  pipeline/batcher.cpp
  pipeline/cpu_codecs.cpp
  pipeline/device_codecs.cpp
  pipeline/digit_warnings.cpp
  pipeline/engine.cpp
  pipeline/engines.cpp
  pipeline/intake.cpp
  pipeline/limits.cpp
  pipeline/memory/admission.cpp
  pipeline/memory/budget.cpp
  pipeline/memory/budgets.cpp
  pipeline/memory/needs.cpp
  pipeline/memory/pinned_memory.cpp
  pipeline/memory/shared_places.cpp
  pipeline/pipeline.cpp
  pipeline/planning.cpp
  pipeline/recipe_check.cpp
  pipeline/recipe_upload.cpp
  pipeline/reference_store.cpp
  pipeline/routing.cpp
  pipeline/several_results.cpp
  pipeline/task.cpp
  pipeline/workers.cpp)
# A program also links sluice_native, or those of its parts that a test wants.
target_link_libraries(sluice_pipeline
  PUBLIC $<COMPILE_ONLY:sluice_codecs> $<COMPILE_ONLY:sluice_kernels>
  PRIVATE CUDA::nvtx3 spdlog::spdlog)

add_library(sluice_health STATIC rpc/grpc/health/v1/health.proto)
protobuf_generate(TARGET sluice_health IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}/rpc)
target_include_directories(sluice_health SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sluice_health PUBLIC protobuf::libprotobuf)

add_library(sluice_rpc STATIC
  rpc/access.cpp
  rpc/call_record.cpp
  rpc/filter_stream.cpp
  rpc/memory_socket.cpp
  rpc/metrics.cpp
  rpc/regions.cpp
  rpc/request_log.cpp
  rpc/rpc_server.cpp
  rpc/service.cpp
  rpc/single_image.cpp)
target_link_libraries(sluice_rpc
  PUBLIC sluice_pipeline
  PRIVATE sluice_health sluice_wire gRPC::grpc++_reflection OpenSSL::SSL PkgConfig::libuv
    absl::status nlohmann_json::nlohmann_json prometheus-cpp::pull spdlog::spdlog)

add_library(sluice_serve STATIC logging.cpp processors.cpp serve.cpp settings.cpp)
target_link_libraries(sluice_serve
  PUBLIC sluice_pipeline sluice_native_internals
  PRIVATE sluice_rpc sluice_wire sluice_cli11 absl::log_initialize
    absl::log_sink_registry nlohmann_json::nlohmann_json PkgConfig::libuv spdlog::spdlog)

add_executable(sluice-server main.cpp)
target_link_libraries(sluice-server PRIVATE sluice_serve)
