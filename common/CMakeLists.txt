add_library(sluice_common STATIC
  base/advice.cpp
  base/names.cpp
  base/regular_file.cpp
  base/small_file.cpp
  base/status.cpp
  base/text.cpp
  base/version.cpp
  blocks/block_plan.cpp
  blocks/blocks.cpp
  blocks/holdings.cpp
  blocks/measurement.cpp
  filters/arguments.cpp
  filters/calibration.cpp
  filters/catalogue.cpp
  filters/chain.cpp
  filters/colour_filters.cpp
  filters/denoising_filters.cpp
  filters/geometry_filters.cpp
  filters/habits.cpp
  filters/kernel_file.cpp
  filters/linear_filters.cpp
  filters/nonlinear_filters.cpp
  filters/plan_builder.cpp
  filters/plan_colours.cpp
  filters/ranges.cpp
  filters/step_builder.cpp
  filters/step_text.cpp
  filters/taps_labels.cpp
  filters/taps_text.cpp
  filters/whole_image_filters.cpp
  filters/window_shapes.cpp
  formats/capabilities.cpp
  formats/format_info.cpp
  formats/npy_array.cpp
  formats/npy_file.cpp
  formats/stored_sample.cpp
  plan/colour_transform.cpp
  plan/geometry.cpp
  plan/kernel.cpp
  plan/plan.cpp
  plan/remapping.cpp
  plan/resampling.cpp
  plan/selection.cpp
  plan/sized_plan.cpp
  plan/window.cpp)
# include/sluice is the vocabulary that the client library shares with its users.
target_include_directories(sluice_common PUBLIC include ${PROJECT_SOURCE_DIR}
  ${SLUICE_GENERATED_HEADERS})
set_source_files_properties(base/version.cpp PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

# Apart, so that the client library does not need oneTBB.
find_package(TBB 2022.3 CONFIG REQUIRED)
add_library(sluice_cores STATIC base/cores.cpp base/thread_pool.cpp)
target_link_libraries(sluice_cores PUBLIC sluice_common PRIVATE TBB::tbb)
