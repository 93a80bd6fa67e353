#include "tests/codecs/foreign_files.h"

#include <jpeglib.h>
#include <tiffio.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>

namespace sluice::codecs {
namespace {

using std::string_literals::operator""s;

std::string BigEndian(std::uint32_t number) {
  std::string bytes = LittleEndian(number, 4);
  std::ranges::reverse(bytes);
  return bytes;
}

const Bytef* Unsigned(const std::string& bytes) {
  return reinterpret_cast<const Bytef*>(bytes.data());
}

void WritePage(TIFF* tiff, TiffPage& page) {
  page.tags.insert({{TIFFTAG_IMAGEWIDTH, 2},
                    {TIFFTAG_IMAGELENGTH, 2},
                    {TIFFTAG_BITSPERSAMPLE, 8},
                    {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                    {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}});
  for (const auto& [tag, value] : page.tags) TIFFSetField(tiff, tag, value);
  if (!page.extra_samples.empty()) {
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(page.extra_samples.size()),
                 page.extra_samples.data());
  }
  if (const std::size_t colours = page.palette.size() / 3; colours > 0) {
    TIFFSetField(tiff, TIFFTAG_COLORMAP, page.palette.data(), &page.palette[colours],
                 &page.palette[2 * colours]);
  }
  const auto write = TIFFIsTiled(tiff) != 0 ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
  std::uint32_t index = 0;
  for (std::string& block : page.blocks) {
    ASSERT_GE(write(tiff, index++, block.data(), std::ssize(block)), 0);
  }
  TIFFWriteDirectory(tiff);
}

}  // namespace

std::string MakeJpeg(Picture picture, JpegKind kind) {
  const Shape& shape = picture.shape;
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_width = shape.width;
  jpeg.image_height = shape.height;
  jpeg.input_components = shape.channels;
  jpeg.in_color_space = shape.channels == 4 ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&jpeg);

  const std::array<jpeg_scan_info, 3> scans{{{1, {0}, 0, 63}, {1, {1}, 0, 63}, {1, {2}, 0, 63}}};
  if (kind == JpegKind::kScanPerComponent) {
    jpeg.scan_info = scans.data();
    jpeg.num_scans = scans.size();
  }
  if (kind == JpegKind::kProgressive) jpeg_simple_progression(&jpeg);
  if (kind == JpegKind::kRestarts) jpeg.restart_interval = 1;
  if (kind == JpegKind::kYcck) jpeg_set_colorspace(&jpeg, JCS_YCCK);

  jpeg_start_compress(&jpeg, TRUE);
  for (std::size_t at = 0; at < shape.bytes(); at += shape.bytes() / shape.height) {
    auto* row = reinterpret_cast<JSAMPLE*>(&picture.pixels[at]);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  std::string file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

std::string MakeTiff(std::vector<TiffPage> pages, bool big_endian) {
  const std::string path = testing::TempDir() + "sluice-" + std::to_string(getpid()) + ".tif";
  TIFF* tiff = TIFFOpen(path.c_str(), big_endian ? "wb" : "wl");
  for (TiffPage& page : pages) WritePage(tiff, page);
  TIFFClose(tiff);
  std::string file = FileContents(path);
  std::filesystem::remove(path);
  return file;
}

std::string PngChunk(const std::string& name, const std::string& data) {
  const std::string body = name + data;
  return BigEndian(data.size()) + body + BigEndian(crc32(0, Unsigned(body), body.size()));
}

std::string MakePng(int width, int bits, int colour_type, const std::string& row,
                    const std::string& chunks) {
  const std::string unfiltered = '\0' + row;
  uLongf size = compressBound(unfiltered.size());
  std::vector<std::uint8_t> deflated(size);
  compress(deflated.data(), &size, Unsigned(unfiltered), unfiltered.size());
  deflated.resize(size);
  const std::string header =
      BigEndian(width) + BigEndian(1) + LittleEndian(bits, 1) + LittleEndian(colour_type, 4);
  return "\x89PNG\r\n\x1a\n" + PngChunk("IHDR", header) + chunks +
         PngChunk("IDAT", Samples(deflated)) + PngChunk("IEND", "");
}

std::string MakeBmp(int width, int bits, int compression, const std::string& table,
                    const std::string& row) {
  const auto word = [](std::size_t number) { return LittleEndian(number, 4); };
  const std::size_t start = 54 + table.size();
  return "BM" + word(start + row.size()) + word(0) + word(start) + word(40) + word(width) +
         word(1) + LittleEndian(1, 2) + LittleEndian(bits, 2) + word(compression) +
         word(row.size()) + word(0) + word(0) + word(bits <= 8 ? table.size() / 4 : 0) + word(0) +
         table + row;
}

std::vector<std::uint8_t> MakeExif(int orientation) {
  const std::string exif = "II*\0"s + LittleEndian(8, 4) + LittleEndian(1, 2) +
                           LittleEndian(274, 2) + LittleEndian(3, 2) + LittleEndian(1, 4) +
                           LittleEndian(orientation, 4) + LittleEndian(0, 4);
  return {exif.begin(), exif.end()};
}

std::vector<std::uint8_t> MakeProfile(int size, const std::string& colour_space) {
  const std::string d50 = BigEndian(0xF6D6) + BigEndian(0x10000) + BigEndian(0xD32D);
  std::string profile = BigEndian(size) + BigEndian(0) + BigEndian(0x04000000) + "mntr" +
                        colour_space + "XYZ " + std::string(12, 0) + "acsp" + std::string(28, 0) +
                        d50 + std::string(52, 0);
  profile += Noise({size - static_cast<int>(profile.size()), 1}).pixels;
  return {profile.begin(), profile.end()};
}

}  // namespace sluice::codecs
