find_package(spdlog CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_package(gRPC CONFIG REQUIRED)

add_library(sluice_pipeline STATIC
  pipeline/batcher.cpp
  pipeline/budget.cpp
  pipeline/cpu_codecs.cpp
  pipeline/device_codecs.cpp
  pipeline/engine.cpp
  pipeline/pipeline.cpp
  pipeline/planning.cpp
  pipeline/region.cpp
  pipeline/session.cpp)
target_link_libraries(sluice_pipeline
  PUBLIC sluice_codecs sluice_kernels
  PRIVATE CUDA::nvtx3 spdlog::spdlog)

add_library(sluice_rpc STATIC
  rpc/filter_stream.cpp
  rpc/memory_socket.cpp
  rpc/regions.cpp
  rpc/rpc_server.cpp
  rpc/single_image.cpp)
target_link_libraries(sluice_rpc
  PUBLIC sluice_pipeline
  PRIVATE sluice_wire gRPC::grpc++_reflection spdlog::spdlog)

add_executable(sluice-server main.cpp processors.cpp)
target_link_libraries(sluice-server PRIVATE sluice_nvjpeg sluice_rpc spdlog::spdlog sluice_cli11)
