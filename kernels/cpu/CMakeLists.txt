find_package(hwy CONFIG REQUIRED)
find_package(OpenCV 4.13 CONFIG REQUIRED COMPONENTS core)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE inner_loops CONFIGURE_DEPENDS simd*.cpp)
add_library(sluice_cpu STATIC ${sources})
target_link_libraries(sluice_cpu PUBLIC sluice_kernels sluice_cores PRIVATE hwy::hwy opencv_core)

# The inner loops stay out of unity builds, so that their code does not depend on their neighbours.
set_source_files_properties(${inner_loops} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Lets loops with branches and square roots become vector code. No result changes.
set_source_files_properties(simd.cpp simd_tones.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno")
# By default gcc gives each loop its own registers, and spills sums in the innermost: 15% slower.
set_source_files_properties(linear/simd_sums.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fira-region=one>")
# These add nothing for floats to the instruction sets below them.
target_compile_definitions(sluice_cpu PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)>")
