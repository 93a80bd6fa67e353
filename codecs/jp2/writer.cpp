#include <algorithm>
#include <bit>
#include <format>
#include <vector>

#include "codecs/codec_table.h"
#include "codecs/jp2/library.h"
#include "codecs/jp2/metadata.h"
#include "codecs/support/pixels.h"
#include "common/base/arithmetic.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// Tiles bound the encoder's memory, and the time until it can be cancelled.
constexpr int kJp2TileSide = 1024;

int Jp2BitsOf(const Page& page) {
  const auto maximum = static_cast<unsigned>(page.metadata.maximum);
  return maximum != 0 ? std::max<int>(std::bit_width(maximum), 9)
                      : 8 * static_cast<int>(SampleBytes(page.pixels.shape.type));
}

opj_cparameters_t Jp2ParametersFor(const Page& page, const EncodeOptions& options) {
  const Shape& shape = page.pixels.shape;
  opj_cparameters_t parameters;
  Jp2().opj_set_default_encoder_parameters(&parameters);
  parameters.tile_size_on = OPJ_TRUE;
  parameters.cp_tdx = std::min(shape.width, kJp2TileSide);
  parameters.cp_tdy = std::min(shape.height, kJp2TileSide);
  // Each resolution halves the sides.
  const auto shorter = static_cast<unsigned>(std::min(shape.width, shape.height));
  parameters.numresolution = std::min<int>(parameters.numresolution, std::bit_width(shorter));
  parameters.tcp_mct = page.metadata.LayoutOf(shape).colours == 3 ? 1 : 0;
  parameters.tcp_numlayers = 1;
  // A quality counts against the whole range, of which deep samples often use a small part.
  if (IsLossless(page, options) || (!options.quality && shape.type != SampleType::kU8)) {
    parameters.cp_disto_alloc = 1;
    return parameters;
  }
  parameters.irreversible = 1;
  parameters.cp_fixed_quality = 1;
  // The peak signal-to-noise ratio, in decibels: 47 for a quality of 90.
  parameters.tcp_distoratio[0] =
      20 + 0.3F * static_cast<float>(options.quality.value_or(kDefaultQuality));
  return parameters;
}

Jp2Image Jp2ImageOf(const Shape& shape, int bits) {
  const auto wide = [](int number) { return static_cast<OPJ_UINT32>(number); };
  std::vector planes(shape.channels,
                     opj_image_cmptparm_t{.dx = 1,
                                          .dy = 1,
                                          .w = wide(shape.width),
                                          .h = wide(shape.height),
                                          .prec = wide(bits),
                                          .sgnd = shape.type == SampleType::kI16 ? 1U : 0U});
  Jp2Image image(Jp2().opj_image_tile_create(planes.size(), planes.data(), OPJ_CLRSPC_UNSPECIFIED),
                 Jp2().opj_image_destroy);
  if (!image) throw std::bad_alloc();
  image->x1 = shape.width;
  image->y1 = shape.height;
  return image;
}

// The tile whose corner is `x`, `y`, one channel after another.
std::vector<std::byte> Jp2TileAt(ConstImageView pixels, int x, int y) {
  Shape shape = pixels.shape;
  shape.width = std::min(kJp2TileSide, shape.width - x);
  shape.height = std::min(kJp2TileSide, shape.height - y);
  std::vector<std::byte> window(shape.bytes());
  CopyWindow(pixels, x, y, {window.data(), shape});
  std::vector<std::byte> planes(shape.bytes());
  for (int channel = 0; channel < shape.channels; ++channel) {
    GatherChannel({window.data(), shape}, channel,
                  &planes[channel * (shape.bytes() / shape.channels)]);
  }
  return planes;
}

Encoded EncodeJp2(std::span<const Page> pages, const EncodeOptions& options,
                  const Control& control) {
  const Page& page = pages.front();
  const Shape& shape = page.pixels.shape;
  const int bits = Jp2BitsOf(page);
  if (page.metadata.maximum != 0) {
    for (auto& sample :
         std::span(reinterpret_cast<std::uint16_t*>(page.pixels.data), shape.samples())) {
      sample = std::min<int>(sample, page.metadata.maximum);
    }
  }
  Encoded encoded{.shape = shape};
  Jp2Coder coder(/*reads=*/false, &encoded.bytes);
  opj_codec_t* codec = coder.codec.get();
  opj_stream_t* out = coder.stream.get();
  Jp2().opj_stream_set_write_function(out, [](void* data, OPJ_SIZE_T count, void* file) {
    const auto* first = static_cast<const std::uint8_t*>(data);
    auto& bytes = *static_cast<std::vector<std::uint8_t>*>(file);
    bytes.insert(bytes.end(), first, first + count);
    return count;
  });
  const auto check = [&](OPJ_BOOL succeeded) {
    if (succeeded != 0) return;
    throw Error(Reason::kInternal,
                std::format("OpenJPEG could not write the file: {}", Trim(coder.fault)));
  };
  opj_cparameters_t parameters = Jp2ParametersFor(page, options);
  const Jp2Image image = Jp2ImageOf(shape, bits);
  check(Jp2().opj_setup_encoder(codec, &parameters, image.get()));
  check(Jp2().opj_start_compress(codec, image.get(), out));
  std::uint32_t index = 0;
  for (int y = 0; y < shape.height; y += kJp2TileSide) {
    for (int x = 0; x < shape.width; x += kJp2TileSide) {
      ThrowIfCancelled(control);
      std::vector<std::byte> tile = Jp2TileAt(page.pixels, x, y);
      check(Jp2().opj_write_tile(codec, index++, reinterpret_cast<OPJ_BYTE*>(tile.data()),
                                 tile.size(), out));
    }
  }
  check(Jp2().opj_end_compress(codec, out));
  const std::string start = Jp2Start(page, bits, encoded.bytes.size());
  encoded.bytes.insert(encoded.bytes.begin(), start.begin(), start.end());
  return encoded;
}

void RestrictJp2Metadata(Metadata& metadata, Warnings& warnings) {
  if (!metadata.resolution || metadata.resolution->absolute) return;
  warnings.push_back(NotWritten("shape of the pixels", formats::kJp2));
  metadata.resolution.reset();
}

}  // namespace

const FormatWriter kJp2Writer{EncodeJp2, RestrictJp2Metadata};

}  // namespace sluice::codecs
