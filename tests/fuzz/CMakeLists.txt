find_package(ZLIB REQUIRED)
find_package(pugixml CONFIG REQUIRED)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_custom_command(OUTPUT ${seeds}/steps/0
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/seeds.py ${seeds}
  DEPENDS seeds.py photo_seeds.py tiff_seeds.py VERBATIM)

add_library(sluice_fuzz_targets STATIC
  fits_header_target.cpp image_targets.cpp metadata_job.cpp photo_targets.cpp targets.cpp
  text_targets.cpp tiff_targets.cpp ${seeds}/steps/0)
target_link_libraries(sluice_fuzz_targets PUBLIC sluice_outlines sluice_test_device PRIVATE ZLIB::ZLIB pugixml::pugixml)

sluice_add_gtest(fuzz_test SOURCES replay_test.cpp LIBRARIES sluice_fuzz_targets sluice_emulated_codecs)
target_compile_definitions(fuzz_test PRIVATE SLUICE_SEEDS="${seeds}")

# Only clang can link this: see the preset `fuzz`.
add_executable(sluice-fuzz EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(sluice-fuzz PRIVATE sluice_fuzz_targets sluice_emulated_codecs -fsanitize=fuzzer)
