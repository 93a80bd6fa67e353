// libpng writes the chunks. The rows are filtered here, and compressed by libdeflate.

#include <libdeflate.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string>

#include "codecs/codec_table.h"
#include "codecs/metadata/icc.h"
#include "codecs/png/chunks.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
constexpr std::size_t kChunkOverheadBytes = 12;

png_const_bytep ChunkName(const char* name) { return reinterpret_cast<png_const_bytep>(name); }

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
  if (const auto& resolution = metadata.resolution) {
    png_set_pHYs(png, info, Resolution::InMetres(resolution->x),
                 Resolution::InMetres(resolution->y),
                 resolution->absolute ? PNG_RESOLUTION_METER : PNG_RESOLUTION_UNKNOWN);
  }
  if (!metadata.xmp.empty()) {
    std::string key = "XML:com.adobe.xmp";
    std::string xmp(AsText(metadata.xmp));
    const png_text text{
        .compression = PNG_ITXT_COMPRESSION_NONE, .key = key.data(), .text = xmp.data()};
    png_set_text(png, info, &text, 1);
  }
}

// Every index needs an entry, and those that the palette lacks are black.
void SetPalette(png_structp png, png_infop info, std::vector<PaletteEntry> palette,
                ConstImageView indices) {
  const auto last = std::ranges::max(std::span(indices.data, indices.shape.bytes()));
  palette.resize(std::max(palette.size(), std::to_integer<std::size_t>(last) + 1));
  const auto byte = [](std::uint16_t part) { return static_cast<png_byte>(part >> 8); };
  std::vector<png_color> colours;
  std::vector<png_byte> alphas;
  for (const PaletteEntry& entry : palette) {
    colours.push_back({byte(entry.red), byte(entry.green), byte(entry.blue)});
    alphas.push_back(byte(entry.alpha));
  }
  while (!alphas.empty() && alphas.back() == 255) alphas.pop_back();
  png_set_PLTE(png, info, colours.data(), colours.size());
  if (!alphas.empty()) png_set_tRNS(png, info, alphas.data(), alphas.size(), nullptr);
}

// Returns the rows as PNG's Sub filter stores them. Overwrites `pixels`.
std::unique_ptr<std::uint8_t[]> FilterRows(ImageView pixels) {
  const Shape& shape = pixels.shape;
  auto* in = reinterpret_cast<std::uint8_t*>(pixels.data);
  if (shape.type == SampleType::kU16) {
    for (std::size_t i = 0; i < shape.bytes(); i += 2) std::swap(in[i], in[i + 1]);
  }
  auto rows = std::make_unique_for_overwrite<std::uint8_t[]>(shape.bytes() + shape.height);
  std::uint8_t* out = rows.get();
  for (int y = 0; y < shape.height; ++y, in += shape.row_bytes()) {
    *out++ = PNG_FILTER_VALUE_SUB;
    out = std::copy_n(in, PixelBytes(shape), out);
    out = std::transform(in + PixelBytes(shape), in + shape.row_bytes(), in, out,
                         std::minus<std::uint8_t>());
  }
  return rows;
}

// libdeflate's fastest level takes half the time of zlib's, for files of about the same size.
void WritePixels(png_structp png, ImageView pixels, const EncodeOptions& options,
                 std::vector<std::uint8_t>& file) {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(options.png_level), libdeflate_free_compressor);
  if (compressor == nullptr) throw std::bad_alloc();
  const std::size_t filtered = pixels.shape.bytes() + pixels.shape.height;
  const std::size_t bound = libdeflate_zlib_compress_bound(compressor.get(), filtered);
  const auto deflated = std::make_unique_for_overwrite<std::uint8_t[]>(bound);
  const std::size_t size = libdeflate_zlib_compress(compressor.get(), FilterRows(pixels).get(),
                                                    filtered, deflated.get(), bound);

  file.reserve(file.size() + size + (size / kChunkBytes + 2) * kChunkOverheadBytes);
  for (std::size_t done = 0; done < size; done += kChunkBytes) {
    png_write_chunk(png, ChunkName("IDAT"), &deflated[done], std::min(size - done, kChunkBytes));
  }
  png_write_chunk(png, ChunkName("IEND"), nullptr, 0);
}

Encoded EncodePng(std::span<const Page> pages, const EncodeOptions& options,
                  const Cancelled& /*cancelled*/) {
  const auto& [pixels, metadata, indices] = pages.front();
  constexpr std::array kColourTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const Shape& shape = pixels.shape;
  std::vector<std::uint8_t> file;
  const PngStructs structs;
  const auto& [png, info] = structs;
  if (info == nullptr) throw std::bad_alloc();
  png_set_write_fn(png, &file, Append, Flush);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);

  const bool indexed = !metadata.palette.empty();
  png_set_IHDR(png, info, shape.width, shape.height, shape.type == SampleType::kU8 ? 8 : 16,
               indexed ? PNG_COLOR_TYPE_PALETTE : kColourTypes.at(shape.channels - 1),
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
  if (indexed) SetPalette(png, info, metadata.palette, pixels);
  SetMetadata(png, info, metadata);
  png_write_info_before_PLTE(png, info);
  const std::string native = metadata.NativeAs<PngChunks>().Joined(!metadata.icc.empty());
  file.insert(file.end(), native.begin(), native.end());
  png_write_info(png, info);
  WritePixels(png, pixels, options, file);
  return {std::move(file), shape};
}

// libpng refuses the whole picture over a profile that other libraries take.
void RestrictPngMetadata(Metadata& metadata, Warnings& warnings) {
  if (metadata.icc.empty() || ProfileHasExactLength(metadata.icc)) return;
  warnings.emplace_back("the ICC profile was dropped: PNG does not allow its padding");
  metadata.icc.clear();
}

}  // namespace

const FormatWriter kPngWriter{EncodePng, RestrictPngMetadata};

}  // namespace sluice::codecs
