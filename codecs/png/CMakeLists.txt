find_package(PNG REQUIRED)
target_link_libraries(sluice_codecs PRIVATE PNG::PNG)
