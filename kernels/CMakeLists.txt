find_package(hwy CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_library(sluice_kernels STATIC
  cpu/cpu_backend.cpp
  cpu/passes.cpp
  cpu/simd.cpp
  cuda/alpha.cu
  cuda/batch.cpp
  cuda/cuda_backend.cpp
  cuda/implementations.cpp
  cuda/naive.cu
  cuda/program.cpp
  cuda/register.cu
  cuda/register_general.cu
  cuda/runtime.cpp
  cuda/separable.cu
  cuda/two_launches.cpp)
# The static runtime needs no NVIDIA library, so the programs also start where there is no driver.
target_link_libraries(sluice_kernels PUBLIC sluice_common CUDA::cudart_static PRIVATE hwy::hwy)
# Device code calls the constexpr functions that it shares with the CPU back end.
target_compile_options(sluice_kernels PUBLIC
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-lineinfo>")
