find_package(JPEG REQUIRED)
target_link_libraries(sluice_codecs PRIVATE JPEG::JPEG)

# Apart, so that the CPU's codecs do not need CUDA.
add_library(sluice_nvjpeg STATIC gpu/nvjpeg.cpp gpu/segment_walk.cu)
target_link_libraries(sluice_nvjpeg PUBLIC sluice_codecs PRIVATE sluice_cuda_runtime)
