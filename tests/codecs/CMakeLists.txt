find_package(JPEG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

sluice_add_gtest(codecs_test
  SOURCES
    bmp_gif_indices_test.cpp
    change_test.cpp
    corpus_test.cpp
    damage_test.cpp
    foreign_files.cpp
    hostile_test.cpp
    nvjpeg_test.cpp
    pages_test.cpp
    png_palette_test.cpp
    reading_test.cpp
    scan_validation_test.cpp
    support.cpp
    table_test.cpp
    tiff_writer_test.cpp
    writing_test.cpp
  LIBRARIES sluice_cuda sluice_device_codecs JPEG::JPEG TIFF::TIFF ZLIB::ZLIB)
