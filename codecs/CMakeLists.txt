find_package(OpenCV 4.13 CONFIG REQUIRED COMPONENTS core imgcodecs)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(cfitsio REQUIRED IMPORTED_TARGET cfitsio)

add_library(sluice_codecs STATIC
  bmp.cpp
  carry.cpp
  decode.cpp
  encode.cpp
  exif.cpp
  fits_header.cpp
  fits_reader.cpp
  fits_writer.cpp
  jpeg_reader.cpp
  jpeg_scan.cpp
  jpeg_segments.cpp
  jpeg_writer.cpp
  markup.cpp
  npy.cpp
  opencv.cpp
  pixels.cpp
  png_chunks.cpp
  png_reader.cpp
  png_writer.cpp
  pnm.cpp
  refusals.cpp
  samples.cpp
  tags.cpp
  tiff_description.cpp
  tiff_file.cpp
  tiff_layout.cpp
  tiff_reader.cpp
  tiff_tags.cpp
  tiff_writer.cpp
  webp_reader.cpp)
target_link_libraries(sluice_codecs
  PUBLIC sluice_common
  PRIVATE opencv_core opencv_imgcodecs JPEG::JPEG PNG::PNG TIFF::TIFF libdeflate::libdeflate_shared
    PkgConfig::cfitsio)

add_library(sluice_nvjpeg STATIC nvjpeg.cpp stretch_walk.cu)
target_link_libraries(sluice_nvjpeg PUBLIC sluice_codecs PRIVATE sluice_cuda_runtime)
