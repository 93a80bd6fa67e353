# The plans, kernels and codecs as one shared library, under the server, the Python module and C++
# programs alike. So a release has the kernels once.
set(parts sluice_codecs sluice_common sluice_cores sluice_cpu sluice_cuda sluice_cuda_runtime
  sluice_device_codecs sluice_kernels)
list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
file(GLOB sources CONFIGURE_DEPENDS *.cpp cuda/*.cpp cuda/*.cu loader/*.cpp)
add_library(sluice_native SHARED ${sources} ${objects})
target_include_directories(sluice_native PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sluice_native PRIVATE ${parts} sluice_cuda_codecs)
target_compile_features(sluice_native INTERFACE cxx_std_20)
# The client library has some of the same functions, and a program may load both.
target_link_options(sluice_native PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(sluice_native PROPERTIES
  EXPORT_NAME native SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# For this project's programs, which also use the parts' own headers.
add_library(sluice_native_internals INTERFACE)
target_link_libraries(sluice_native_internals INTERFACE sluice_native)
foreach(part IN LISTS parts)
  target_link_libraries(sluice_native_internals INTERFACE $<COMPILE_ONLY:${part}>)
endforeach()

add_subdirectory(python)
