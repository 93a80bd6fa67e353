# The codecs' kernels as plain C++, which a program links in place of sluice_cuda_codecs.
get_property(kernels GLOBAL PROPERTY SLUICE_CODEC_KERNELS)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX COMPILE_OPTIONS -O2)
add_library(sluice_emulated_codecs OBJECT ${kernels})
target_link_libraries(sluice_emulated_codecs PUBLIC sluice_device_codecs)

add_library(sluice_test_device STATIC test_device.cpp)
target_link_libraries(sluice_test_device PUBLIC sluice_device_codecs)

# The same tests, for the host and for a GPU.
add_library(sluice_device_codec_tests OBJECT
  corpus_test.cpp jpeg_test.cpp lossless_test.cpp mutation_test.cpp pictures.cpp support.cpp)
target_link_libraries(sluice_device_codec_tests PUBLIC sluice_codec_test_support sluice_test_device)
sluice_add_gtest(emulated_codecs_test
  SOURCES on_host.cpp LIBRARIES sluice_device_codec_tests sluice_emulated_codecs)
sluice_add_gtest(cuda_codecs_test
  SOURCES on_gpu.cpp LIBRARIES sluice_device_codec_tests sluice_cuda_codecs)
