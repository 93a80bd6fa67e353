// NumPy's .npy, as an array of height x width or height x width x channels.

#include <algorithm>
#include <array>
#include <format>

#include "codecs/file_view.h"
#include "codecs/pixels.h"
#include "codecs/readers.h"
#include "codecs/samples.h"
#include "codecs/writers.h"
#include "common/base/text.h"
#include "common/formats/npy_header.h"

namespace sluice::codecs {
namespace {

struct NpyArray {
  Shape shape;
  StoredSample sample;
  bool boolean = false;
  bool fortran = false;
  bool channel_axis = false;
  const std::byte* data = nullptr;
};

NpyArray ReadArray(std::span<const std::byte> file) {
  const auto [dtype, fortran, axes, data] = ParseNpyHeader(AsText(file));
  constexpr std::string_view kKinds = "uifb";
  const bool simple = dtype.size() == 3 && kKinds.find(dtype[1]) != std::string_view::npos;
  NpyArray array{.boolean = simple && dtype[1] == 'b',
                 .fortran = fortran,
                 .channel_axis = axes.size() == 3,
                 .data = reinterpret_cast<const std::byte*>(data.data())};
  if (simple && !array.boolean) {
    array.sample = {static_cast<StoredSample::Kind>(kKinds.find(dtype[1])), dtype[2] - '0',
                    dtype[0] == '>' ? std::endian::big : std::endian::little};
  }
  const std::optional<SampleType> decoded = array.sample.DecodedType();
  if (!simple || !decoded) throw Unsupported(Format::kNpy, "the dtype " + Quoted(dtype));
  if (axes.size() != 2 && axes.size() != 3) {
    throw Unsupported(Format::kNpy,
                      std::format("{} axes, not height, width and perhaps channels,", axes.size()));
  }
  array.shape =
      CheckedShape(Format::kNpy, axes[1], axes[0], array.channel_axis ? axes[2] : 1, *decoded);
  if (array.shape.samples() * array.sample.bytes > data.size()) throw CutShort(Format::kNpy);
  return array;
}

}  // namespace

FileInfo ProbeNpy(std::span<const std::byte> file) { return PlainInfo(ReadArray(file).shape); }

Decoded DecodeNpy(std::span<const std::byte> file, ImageView pixels) {
  const NpyArray array = ReadArray(file);
  const Shape& shape = array.shape;
  CheckBuffer(pixels, shape);
  const std::size_t sample_bytes = SampleBytes(shape.type);
  if (array.fortran) {
    const std::byte* column = array.data;
    for (int c = 0; c < shape.channels; ++c) {
      for (int x = 0; x < shape.width;
           ++x, column += static_cast<std::size_t>(shape.height) * array.sample.bytes) {
        array.sample.Convert(column, shape.height,
                             pixels.data + x * PixelBytes(shape) + c * sample_bytes,
                             RowBytes(shape));
      }
    }
  } else {
    array.sample.Convert(array.data, shape.samples(), pixels.data, sample_bytes);
  }
  if (array.boolean) {
    for (std::byte& sample : std::span(pixels.data, shape.bytes())) {
      if (sample != std::byte{0}) sample = std::byte{255};
    }
  }
  Decoded decoded{.metadata = {.lossless = true}};
  if (array.channel_axis) decoded.metadata.band_axes = {shape.channels};
  if (shape.height <= 4 && shape.channels > 4) {
    decoded.warnings.emplace_back(
        "the last axis was taken as the channels, though the first looks like them");
  }
  array.sample.WarnOfLostDigits(decoded.warnings);
  return decoded;
}

std::vector<std::uint8_t> WriteNpy(ImageView pixels, const Metadata& metadata,
                                   const EncodeOptions& /*options*/) {
  constexpr std::array kTypes{"|u1", "<u2", "<i2", "<f4"};
  constexpr std::string_view kStart{"\x93NUMPY\1\0\x76\0", 10};  // Version 1, and 118 bytes more.
  const Shape& shape = pixels.shape;
  const bool channel_axis = shape.channels > 1 || !metadata.band_axes.empty();
  const std::string header =
      std::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}{}), }}",
                  kTypes.at(static_cast<int>(shape.type) - 1), shape.height, shape.width,
                  channel_axis ? std::format(", {}", shape.channels) : "");
  std::vector<std::uint8_t> file = AsBytes(std::format("{}{:117}\n", kStart, header));
  const auto* samples = reinterpret_cast<const std::uint8_t*>(pixels.data);
  file.insert(file.end(), samples, samples + shape.bytes());
  return file;
}

}  // namespace sluice::codecs
