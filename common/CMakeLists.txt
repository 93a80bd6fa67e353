add_library(sluice_common STATIC
  arguments.cpp
  catalogue.cpp
  chain.cpp
  kernel.cpp
  kernel_file.cpp
  linear_filters.cpp
  names.cpp
  nonlinear_filters.cpp
  npy_array.cpp
  npy_header.cpp
  plan.cpp
  resampling.cpp
  signature.cpp
  small_file.cpp
  status.cpp
  step_builder.cpp
  step_text.cpp
  taps_text.cpp
  text.cpp
  version.cpp)
# include/sluice is the vocabulary that the client library shares with its users.
target_include_directories(sluice_common PUBLIC include ${PROJECT_SOURCE_DIR})
set_source_files_properties(version.cpp PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

# Apart, so that the client library does not need oneTBB.
find_package(TBB 2022.3 CONFIG REQUIRED)
add_library(sluice_cores STATIC cores.cpp thread_pool.cpp)
target_link_libraries(sluice_cores PUBLIC sluice_common PRIVATE TBB::tbb)
