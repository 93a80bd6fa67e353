find_package(GTest CONFIG REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

set(SLUICE_CORPUS ${PROJECT_SOURCE_DIR}/../shared/corpus CACHE PATH
  "Real images to test with; tests that need them skip where the folder is absent")
set(SLUICE_SAMPLES ${PROJECT_SOURCE_DIR}/../shared/samples CACHE PATH
  "Public sample files, in a folder for each format; likewise")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
# Tests take longer to optimise than to run. The libraries that they test keep their own level.
add_compile_options(-O1)

# A GoogleTest program. Each of its tests is one of ctest's, so that a skip shows.
function(sluice_add_gtest name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    PROPERTIES ENVIRONMENT SLUICE_CORPUS=${SLUICE_CORPUS})
endfunction()

# Each test_*.py in the current folder, as one of ctest's tests.
function(sluice_add_pytests)
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  foreach(file IN LISTS files)
    cmake_path(GET file STEM stem)
    add_test(NAME ${folder}.${stem}
      COMMAND Python3::Interpreter -B -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${folder}.${stem} PROPERTIES
      ENVIRONMENT "SLUICE_CORPUS=${SLUICE_CORPUS};SLUICE_SAMPLES=${SLUICE_SAMPLES}"
      ENVIRONMENT_MODIFICATION
        "PATH=path_list_prepend:${PROJECT_BINARY_DIR}/bin:${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
      COST 10  # So that these, the longest, start first.
      # pytest's last line, where nothing in the file could run.
      SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped in ")
  endforeach()
endfunction()

foreach(folder common kernels codecs fuzz server client e2e viewers python native release bench deploy dev)
  add_subdirectory(${folder})
endforeach()
