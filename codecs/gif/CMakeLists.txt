find_package(GIF 5.2 REQUIRED)
target_link_libraries(sluice_codecs PRIVATE GIF::GIF)
