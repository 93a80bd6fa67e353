find_package(PNG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
target_link_libraries(sluice_codecs PRIVATE PNG::PNG libdeflate::libdeflate_shared)
