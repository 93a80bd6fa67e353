find_package(PkgConfig REQUIRED)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET GLOBAL libwebp libwebpdemux libwebpmux)
target_link_libraries(sluice_codecs PRIVATE PkgConfig::webp)
