find_package(PkgConfig REQUIRED)
pkg_check_modules(cfitsio REQUIRED IMPORTED_TARGET cfitsio)
target_link_libraries(sluice_codecs PRIVATE PkgConfig::cfitsio)
