// libpng writes the chunks before the pixels. Those are filtered and compressed here.

#include "codecs/png/writer.h"

#include <libdeflate.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string>

#include "codecs/codec_table.h"
#include "codecs/compression/deflate.h"
#include "codecs/compression/deflate_alphabet.h"
#include "codecs/metadata/icc.h"
#include "codecs/png/chunks.h"
#include "codecs/png/frames.h"
#include "codecs/png/rows.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/base/arithmetic.h"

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

void AppendPngChunk(std::string_view name, std::span<const std::uint8_t> data,
                    std::vector<std::uint8_t>& file) {
  const std::size_t checked = file.size() + 4;
  std::ranges::copy(PngNumber(data.size()).append(name), std::back_inserter(file));
  file.insert(file.end(), data.begin(), data.end());
  std::ranges::copy(PngNumber(libdeflate_crc32(0, &file[checked], file.size() - checked)),
                    std::back_inserter(file));
}

// A file whose pixels are being written.
struct PngOutput {
  void AppendPixels(std::span<const std::uint8_t> stream) {
    constexpr std::size_t kChunkBytes = std::size_t{1} << 20;
    for (std::size_t done = 0; done < stream.size(); done += kChunkBytes) {
      const std::span part = stream.subspan(done, std::min(stream.size() - done, kChunkBytes));
      if (later_frame) {
        AppendPngChunk("fdAT", AsBytes(PngNumber(sequence++).append(AsText(part))), file);
      } else {
        AppendPngChunk("IDAT", part, file);
      }
    }
  }

  void Append(std::string_view chunk) { file.insert(file.end(), chunk.begin(), chunk.end()); }

  // Memory that is never touched is free, while growing would hold the file twice for a moment.
  void Reserve(std::size_t bytes) {
    if (!later_frame) file.reserve(file.size() + bytes);
  }

  std::vector<std::uint8_t> file;
  bool later_frame = false;
  std::uint32_t sequence = 0;  // Of an animation's next chunk.
};

// The level is libdeflate's, which takes all the rows at once.
void WriteAtLevel(ConstImageView pixels, int level, PngOutput& output) {
  std::vector<std::uint8_t> stream;
  {
    std::vector<std::uint8_t> rows(pixels.shape.bytes() + pixels.shape.height);
    FilterPngRows(pixels, 0, pixels.shape.height, /*adapts=*/false, rows.data());
    Deflate(rows, level, stream);
  }
  output.Reserve(stream.size() + stream.size() / 1024 + 64);
  output.AppendPixels(stream);
}

// Bands of rows are compressed apart, so they stay in cache and several cores can share them.
void WriteInBands(ConstImageView pixels, const Control& control, PngOutput& output) {
  constexpr std::size_t kBandBytes = 256 << 10;
  const std::size_t height = pixels.shape.height;
  const std::size_t row_bytes = pixels.shape.row_bytes() + 1;
  const std::size_t band_rows = DivideUp(kBandBytes, row_bytes);
  const auto bytes_of = [&](std::size_t band) {
    return std::min(band_rows, height - band * band_rows) * row_bytes;
  };
  std::vector<uLong> checksums(DivideUp(height, band_rows));
  const auto make = [&](std::size_t band, std::vector<std::uint8_t>& out) {
    const auto memory = std::make_unique_for_overwrite<std::uint8_t[]>(bytes_of(band));
    std::span rows(memory.get(), bytes_of(band));
    FilterPngRows(pixels, band * band_rows, rows.size() / row_bytes, /*adapts=*/true, rows.data());
    checksums[band] = libdeflate_adler32(1, rows.data(), rows.size());
    if (band == 0) out = {deflate::kZlibMethod, deflate::kZlibFlags};
    while (!rows.empty()) {
      const std::span part = rows.first(std::min(rows.size(), 4 * kBandBytes));
      rows = rows.subspan(part.size());
      DeflateDifferences(part, rows.empty() && band + 1 == checksums.size(), out);
    }
  };
  output.Reserve(height * row_bytes * 65 / 64 + 1024);
  WriteInOrder(control, checksums.size(), make,
               [&](std::span<const std::uint8_t> band) { output.AppendPixels(band); });
  uLong checksum = 1;
  for (std::size_t band = 0; band < checksums.size(); ++band) {
    checksum = adler32_combine(checksum, checksums[band], static_cast<z_off_t>(bytes_of(band)));
  }
  output.AppendPixels(AsBytes(PngNumber(checksum)));
}

Encoded EncodePng(std::span<const Page> pages, const EncodeOptions& options,
                  const Control& control) {
  PngOutput output{PngBeforePixels(pages.front())};
  const bool animated = pages.size() > 1;
  if (animated) output.Append(AnimationControlChunk(pages));
  for (const Page& page : pages) {
    ThrowIfCancelled(control);
    if (animated) output.Append(FrameControlChunk(output.sequence++, page));
    if (options.png_level == kDefaultPngLevel) {
      WriteInBands(page.pixels, control, output);
    } else {
      WriteAtLevel(page.pixels, options.png_level, output);
    }
    output.later_frame = true;
  }
  AppendPngChunk("IEND", {}, output.file);
  return {std::move(output.file), pages.front().pixels.shape};
}

// libpng refuses the whole picture over a profile that other libraries take.
void RestrictPngMetadata(Metadata& metadata, Warnings& warnings) {
  if (metadata.icc.empty() || ProfileHasExactLength(metadata.icc)) return;
  warnings.emplace_back("the ICC profile was dropped: PNG does not allow its padding");
  metadata.icc.clear();
}

}  // namespace

std::vector<std::uint8_t> PngBeforePixels(const Page& page) {
  const ImageView pixels = page.pixels;
  const Metadata& metadata = page.metadata;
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
  return file;
}

const FormatWriter kPngWriter{EncodePng, RestrictPngMetadata};

}  // namespace sluice::codecs
