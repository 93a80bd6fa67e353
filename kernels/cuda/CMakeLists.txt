find_package(CUDAToolkit REQUIRED)

# Streams, events and memory, for the kernels and for the GPU's codecs. The CUDA runtime loads the
# driver, so the programs also start where there is none.
add_library(sluice_cuda_runtime STATIC
  runtime/allocator.cpp runtime/attributes.cpp runtime/resident.cpp runtime/runtime.cpp runtime/timeline.cpp
  runtime/workspace.cpp)
target_link_libraries(sluice_cuda_runtime
  PUBLIC sluice_common CUDA::cudart_static ${CMAKE_DL_LIBS}
  PRIVATE CUDA::nvtx3)
# Device code calls the constexpr functions that it shares with the host.
target_compile_options(sluice_cuda_runtime PUBLIC
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")

file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cu)
# These kernels take longer to compile than their headers, so they stay out of unity builds.
file(GLOB slow_kernels linear/*.cu tensor/*.cu)
set_source_files_properties(${slow_kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# cuFFT is not linked: see linear/fft_plans.h.
add_library(sluice_cuda STATIC
  batch.cpp
  cuda_backend.cpp
  device_memory.cpp
  enqueue.cpp
  fusions.cpp
  ladder/rungs.cpp
  lane.cpp
  linear/costs.cpp
  linear/fft_plans.cpp
  linear/resampling_tables.cpp
  linear/selection.cpp
  linear/two_launches.cpp
  pacer.cpp
  point/tone_list.cpp
  schedule.cpp
  staging.cpp
  tensor/separable_bands.cpp
  tensor/separable_chain.cpp
  tensor/split_taps.cpp
  ${kernels})
target_link_libraries(sluice_cuda PUBLIC sluice_kernels sluice_cuda_runtime)
