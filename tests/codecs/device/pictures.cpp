#include "tests/codecs/device/pictures.h"

#include <png.h>
#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "tests/codecs/foreign_files.h"

namespace sluice::codecs {
namespace {

// From 0 to 1.
double LevelAt(Content content, int x, int y, int channel, std::mt19937& random) {
  const auto scattered = [](unsigned number) { return (number * 2654435761U >> 24) / 255.0; };
  const double noise = static_cast<double>(random()) / std::mt19937::max();
  switch (content) {
    case Content::kNoise:
      return noise;
    case Content::kPhotograph:
      return 0.48 + 0.3 * std::sin(x / 23.0 + channel) * std::cos(y / 31.0) +
             0.15 * scattered(x / 40 + y / 50 * 7) + 0.02 * noise;
    case Content::kFlat:
      return 0.25 * (channel % 4);
    case Content::kLabels:
      return scattered((x + y / 3) / 57 + 11 * ((y + x / 5) / 43));
    case Content::kText:
      const auto glyph = static_cast<unsigned>(20 * scattered(x / 8 + 977 * (y / 14)));
      return y % 14 < 10 && scattered(glyph * 131 + x % 8 * 17 + y % 14 * 29) < 0.3 ? 0.1 : 1;
  }
  return 0;
}

template <class Sample>
void AppendSample(std::string& pixels, Sample sample) {
  pixels.append(reinterpret_cast<const char*>(&sample), sizeof sample);
}

std::string BlockOf(const std::string& pixels, const Shape& shape, const TiffSettings& settings,
                    int left, int top, int plane) {
  const bool tiled = settings.tile_width > 0;
  const int width = tiled ? static_cast<int>(settings.tile_width) : shape.width;
  const int rows = static_cast<int>(settings.rows);
  const std::size_t sample = SampleBytes(shape.type);
  const std::size_t piece = settings.planar ? sample : sample * shape.channels;
  std::string block;
  for (int y = top; y < top + rows && (tiled || y < shape.height); ++y) {
    for (int x = left; x < left + width; ++x) {
      const std::size_t at = y * shape.row_bytes() + (x * shape.channels + plane) * sample;
      block +=
          y < shape.height && x < shape.width ? pixels.substr(at, piece) : std::string(piece, '\7');
    }
  }
  return block;
}

std::vector<std::string> BlocksOf(const std::string& pixels, const Shape& shape,
                                  const TiffSettings& settings) {
  std::vector<std::string> blocks;
  const int step = settings.tile_width > 0 ? static_cast<int>(settings.tile_width) : shape.width;
  for (int plane = 0; plane < (settings.planar ? shape.channels : 1); ++plane) {
    for (int top = 0; top < shape.height; top += static_cast<int>(settings.rows)) {
      for (int left = 0; left < shape.width; left += step) {
        blocks.push_back(BlockOf(pixels, shape, settings, left, top, plane));
      }
    }
  }
  return blocks;
}

}  // namespace

HostPages Draw(Content content, const Shape& shape, int pages) {
  std::mt19937 random(shape.bytes());
  HostPages image{.shapes = std::vector(pages, shape), .metadata = std::vector<Metadata>(pages)};
  for (int page = 0; page < pages; ++page) {
    std::string& pixels = image.pixels.emplace_back();
    for (int i = 0; i < static_cast<int>(shape.samples()); ++i) {
      const int pixel = i / shape.channels;
      const double level = LevelAt(content, pixel % shape.width + 9 * page, pixel / shape.width,
                                   i % shape.channels, random);
      if (shape.type == SampleType::kU8) {
        AppendSample(pixels, static_cast<std::uint8_t>(255 * level));
      } else if (shape.type == SampleType::kF32) {
        AppendSample(pixels, static_cast<float>(level));
      } else {
        AppendSample(pixels, static_cast<std::uint16_t>(65535 * level));
      }
    }
  }
  return image;
}

std::string PngByLibpng(const HostPages& image, int filters, const ZlibSettings& zlib) {
  constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGBA};
  const Shape& shape = image.shapes.front();
  std::string file;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(
      png, &file,
      [](png_structp own, png_bytep bytes, std::size_t count) {
        static_cast<std::string*>(png_get_io_ptr(own))->append(bytes, bytes + count);
      },
      [](png_structp /*own*/) {});
  png_set_IHDR(png, info, shape.width, shape.height, 8 * static_cast<int>(SampleBytes(shape.type)),
               kColourTypes.at(shape.channels - 1), PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_set_filter(png, PNG_FILTER_TYPE_BASE, filters);
  png_set_compression_level(png, zlib.level);
  png_set_compression_strategy(png, zlib.strategy);
  png_set_compression_mem_level(png, zlib.memory);
  png_write_info(png, info);
  png_set_swap(png);
  for (std::size_t at = 0; at < shape.bytes(); at += shape.row_bytes()) {
    png_write_row(png, reinterpret_cast<png_const_bytep>(&image.pixels.front()[at]));
  }
  png_write_end(png, info);
  png_destroy_write_struct(&png, &info);
  return file;
}

std::string ReadByLibpng(const std::string& file) {
  std::string_view unread = file;
  png_structp png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, nullptr,
      [](png_structp /*own*/, const char* warning) { ADD_FAILURE() << warning; });
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &unread, [](png_structp own, png_bytep bytes, std::size_t count) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(own));
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(bytes), count));
  });
  png_read_png(png, info, PNG_TRANSFORM_SWAP_ENDIAN, nullptr);
  std::string pixels;
  for (png_bytep row : std::span(png_get_rows(png, info), png_get_image_height(png, info))) {
    pixels.append(row, row + png_get_rowbytes(png, info));
  }
  png_destroy_read_struct(&png, &info, nullptr);
  return pixels;
}

std::string TiffByLibtiff(const HostPages& image, const TiffSettings& settings) {
  std::vector<TiffPage> pages;
  for (std::size_t i = 0; i < image.shapes.size(); ++i) {
    const Shape& shape = image.shapes[i];
    const int colours = shape.channels < 3 ? 1 : 3;
    TiffPage& page = pages.emplace_back();
    page = {.tags = {{TIFFTAG_IMAGEWIDTH, shape.width},
                     {TIFFTAG_IMAGELENGTH, shape.height},
                     {TIFFTAG_BITSPERSAMPLE, 8 * SampleBytes(shape.type)},
                     {TIFFTAG_COMPRESSION, settings.compression},
                     {TIFFTAG_PHOTOMETRIC, colours == 1 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB},
                     {TIFFTAG_SAMPLESPERPIXEL, shape.channels},
                     {settings.tile_width > 0 ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
                      settings.rows}},
            .blocks = BlocksOf(image.pixels[i], shape, settings),
            .extra_samples = std::vector<std::uint16_t>(shape.channels - colours)};
    if (settings.planar) page.tags[TIFFTAG_PLANARCONFIG] = PLANARCONFIG_SEPARATE;
    if (settings.tile_width > 0) page.tags[TIFFTAG_TILEWIDTH] = settings.tile_width;
    if (settings.predictor != PREDICTOR_NONE) page.tags[TIFFTAG_PREDICTOR] = settings.predictor;
    if (settings.level > 0) page.tags[TIFFTAG_ZIPQUALITY] = settings.level;
    if (shape.type == SampleType::kF32) page.tags[TIFFTAG_SAMPLEFORMAT] = SAMPLEFORMAT_IEEEFP;
  }
  return MakeTiff(std::move(pages), settings.big_endian);
}

}  // namespace sluice::codecs
