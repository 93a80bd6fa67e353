# Unless told otherwise, build for one GPU architecture, which keeps builds short: that of this
# machine's first GPU, or sm_90 where there is none that CUDA 13 supports.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(
    COMMAND nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE capability ERROR_QUIET)
  set(architecture 90)
  if(capability MATCHES "^([0-9]+)\\.([0-9])")
    if(CMAKE_MATCH_0 VERSION_GREATER_EQUAL 7.5)
      set(architecture ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    endif()
  endif()
  set(CMAKE_CUDA_ARCHITECTURES ${architecture} CACHE STRING "GPU architectures to build for")
endif()
