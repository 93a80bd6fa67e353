#include <png.h>
#include <zlib.h>

#include <array>
#include <new>
#include <string>

#include "codecs/file_view.h"
#include "codecs/pixels.h"
#include "codecs/writers.h"

namespace sluice::codecs {
namespace {

[[noreturn]] void ThrowError(png_structp /*png*/, const char* message) {
  throw Error(Reason::kInternal, std::string("libpng could not write the PNG: ") + message);
}

void IgnoreWarning(png_structp /*png*/, const char* /*message*/) {}

void Append(png_structp png, png_bytep bytes, std::size_t count) {
  auto& file = *static_cast<std::vector<std::uint8_t>*>(png_get_io_ptr(png));
  file.insert(file.end(), bytes, bytes + count);
}

void Flush(png_structp /*png*/) {}

struct PngStructs {
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, ThrowError, IgnoreWarning);
  png_infop info = png_create_info_struct(png);

  ~PngStructs() { png_destroy_write_struct(&png, &info); }
};

void SetMetadata(png_structp png, png_infop info, Metadata metadata) {
  if (!metadata.icc.empty()) {
    png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, metadata.icc.data(),
                 metadata.icc.size());
  }
  if (!metadata.exif.empty()) png_set_eXIf_1(png, info, metadata.exif.size(), metadata.exif.data());
  if (!metadata.xmp.empty()) {
    std::string key = "XML:com.adobe.xmp";
    std::string xmp(AsText(metadata.xmp));
    const png_text text{
        .compression = PNG_ITXT_COMPRESSION_NONE, .key = key.data(), .text = xmp.data()};
    png_set_text(png, info, &text, 1);
  }
}

}  // namespace

std::vector<std::uint8_t> WritePng(ImageView pixels, const Metadata& metadata,
                                   const EncodeOptions& options) {
  constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const Shape& shape = pixels.shape;
  std::vector<std::uint8_t> file;
  const PngStructs structs;
  const auto& [png, info] = structs;
  if (info == nullptr) throw std::bad_alloc();
  png_set_write_fn(png, &file, Append, Flush);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);

  // OpenCV's settings: several times as fast as zlib's default, for slightly larger photographs.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_SUB);
  png_set_compression_level(png, Z_BEST_SPEED);
  png_set_compression_strategy(png, Z_RLE);

  png_set_IHDR(png, info, shape.width, shape.height, shape.type == SampleType::kU8 ? 8 : 16,
               kColourTypes.at(shape.channels - 1), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
               PNG_FILTER_TYPE_BASE);
  SetMetadata(png, info, metadata);
  png_write_info(png, info);
  if (options.order == ChannelOrder::kBgr) png_set_bgr(png);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  for (int y = 0; y < shape.height; ++y) {
    png_write_row(png, reinterpret_cast<png_const_bytep>(pixels.data + y * RowBytes(shape)));
  }
  png_write_end(png, nullptr);
  return file;
}

}  // namespace sluice::codecs
