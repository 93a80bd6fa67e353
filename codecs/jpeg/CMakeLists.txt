find_package(JPEG REQUIRED)
target_link_libraries(sluice_codecs PRIVATE JPEG::JPEG)
