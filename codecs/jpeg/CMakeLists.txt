find_package(JPEG REQUIRED)
target_link_libraries(sluice_codecs PRIVATE JPEG::JPEG)

target_sources(sluice_device_codecs PRIVATE gpu/nvjpeg.cpp gpu/segment_walk.cu)
