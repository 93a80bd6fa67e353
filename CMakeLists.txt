cmake_minimum_required(VERSION 3.28)

include(cmake/architectures.cmake)
project(sluice VERSION 0.2.0 LANGUAGES CXX CUDA)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers that leave fields to their defaults are this project's idiom.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
# gcc takes the sources of a unity build for headers, and so objects to members of file-local types.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>")

# Nobody replaces the shared libraries' functions, so the compiler may inline them.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fno-semantic-interposition>")
# Profilers want the kernels' source lines. A release has seven copies of each kernel, and must be small.
set(SLUICE_CUDA_OPTIONS -lineinfo CACHE STRING "Further options of nvcc")
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${SLUICE_CUDA_OPTIONS}>")

option(SLUICE_BUILD_TESTS "Build the tests" ON)

include(cmake/cli11.cmake)
include(cmake/formats.cmake)
include(cmake/on_demand.cmake)
include(cmake/operations.cmake)
add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(kernels)
add_subdirectory(codecs)
add_subdirectory(native)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(bench)
include(cmake/install.cmake)
include(cmake/wheel.cmake)
if(SLUICE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
