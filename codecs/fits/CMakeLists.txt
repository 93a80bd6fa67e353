find_package(ZLIB REQUIRED)
target_link_libraries(sluice_codecs PRIVATE ZLIB::ZLIB)
