find_package(hwy CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_package(OpenCV 4.13 CONFIG REQUIRED COMPONENTS core)

add_library(sluice_kernels STATIC
  bands.cpp
  cpu/cpu_backend.cpp
  cpu/bilateral.cpp
  cpu/correlation.cpp
  cpu/extremum.cpp
  cpu/median.cpp
  cpu/passes.cpp
  cpu/resample.cpp
  cpu/rows.cpp
  cpu/samplewise.cpp
  cpu/schedule.cpp
  cpu/simd.cpp
  cpu/simd_nonlinear.cpp
  cpu/simd_sums.cpp
  cpu/sweep_runner.cpp
  cpu/transform.cpp
  cuda/batch.cpp
  cuda/coalesced.cu
  cuda/cuda_backend.cpp
  cuda/extremum.cu
  cuda/fft.cu
  cuda/fft_plans.cpp
  cuda/fused.cu
  cuda/lane.cpp
  cuda/median_network.cu
  cuda/naive.cu
  cuda/placement.cpp
  cuda/program.cpp
  cuda/register.cu
  cuda/register_bytes.cu
  cuda/register_column.cu
  cuda/register_general.cu
  cuda/register_study.cu
  cuda/register_tensor.cu
  cuda/running_sum.cu
  cuda/runtime.cpp
  cuda/samplewise.cu
  cuda/selection.cpp
  cuda/separable.cu
  cuda/shared.cu
  cuda/texture.cu
  cuda/timeline.cpp
  cuda/two_launches.cpp
  cuda/windows.cu)
# The hot loops stay out of unity builds, so that their code does not depend on their neighbours.
get_target_property(hot_sources sluice_kernels SOURCES)
list(FILTER hot_sources INCLUDE REGEX "\\.cu$|^cpu/simd")
set_source_files_properties(${hot_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# The runtime loads the driver, so the programs also start where there is none. cuFFT is not linked
# either: see cuda/shared_library.h.
target_link_libraries(sluice_kernels
  PUBLIC sluice_common sluice_cores CUDA::cudart_static ${CMAKE_DL_LIBS}
  PRIVATE hwy::hwy opencv_core CUDA::nvtx3)
# Lets loops with branches and square roots become vector code. No result changes.
set_source_files_properties(cpu/simd.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno")
# By default gcc gives each loop its own registers, and spills sums in the innermost: 15% slower.
set_source_files_properties(cpu/simd_sums.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fira-region=one>")
# These add nothing for floats to the instruction sets below them.
target_compile_definitions(sluice_kernels PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)>")
# Device code calls the constexpr functions that it shares with the CPU back end.
target_compile_options(sluice_kernels PUBLIC
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo>")
