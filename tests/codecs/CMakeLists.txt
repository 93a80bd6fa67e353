find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

add_library(sluice_codec_test_support STATIC foreign_files.cpp support.cpp)
target_link_libraries(sluice_codec_test_support
  PUBLIC sluice_codecs GTest::gmock JPEG::JPEG PNG::PNG TIFF::TIFF ZLIB::ZLIB)

file(GLOB pieces_tests CONFIGURE_DEPENDS *_pieces_test.cpp)
sluice_add_gtest(codecs_test
  SOURCES
    bmp_gif_indices_test.cpp
    change_test.cpp
    corpus_test.cpp
    damage_test.cpp
    hostile_test.cpp
    needed_test.cpp
    pages_test.cpp
    png_palette_test.cpp
    reading_test.cpp
    table_test.cpp
    tiff_writer_test.cpp
    writing_test.cpp
    ${pieces_tests}
  LIBRARIES sluice_codec_test_support)

add_subdirectory(device)
