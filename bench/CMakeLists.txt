find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenCV 4.13 CONFIG REQUIRED COMPONENTS imgproc)

add_library(sluice_reference STATIC
  reference/image.cpp reference/reference.cpp reference/resize.cpp reference_job.cpp)
target_link_libraries(sluice_reference PUBLIC sluice_common)

add_library(sluice_workload STATIC workload.cpp)
target_link_libraries(sluice_workload PUBLIC sluice_cpu sluice_reference)

add_executable(sluice-bench
  main.cpp
  multiply_adds.cu
  rates.cpp
  report.cpp
  settings.cpp
  timing.cpp)
target_link_libraries(sluice-bench
  PRIVATE sluice_workload sluice_pipeline sluice_codecs sluice_cuda sluice_cli11 nlohmann_json::nlohmann_json)

add_executable(sluice-cpu-bench beside_opencv.cpp opencv_rivals.cpp)
target_link_libraries(sluice-cpu-bench
  PRIVATE sluice_workload sluice_cli11 nlohmann_json::nlohmann_json opencv_imgproc)

add_executable(sluice-echo echo.cpp)
target_link_libraries(sluice-echo PRIVATE sluice_wire sluice_cli11)

add_executable(sluice-codec-bench codec_rates.cpp)
target_link_libraries(sluice-codec-bench PRIVATE sluice_cuda sluice_cuda_codecs sluice_cli11)
