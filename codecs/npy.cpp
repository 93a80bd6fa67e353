// NumPy's .npy, as an array of height x width or height x width x channels.

#include <algorithm>
#include <array>
#include <charconv>
#include <format>

#include "codecs/file_view.h"
#include "codecs/pixels.h"
#include "codecs/readers.h"
#include "codecs/samples.h"
#include "codecs/writers.h"
#include "common/text.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kMaxNpyHeaderBytes = 1 << 16;

struct NpyArray {
  Shape shape;
  StoredSample sample;
  bool boolean = false;
  bool fortran = false;
  bool channel_axis = false;
  const std::byte* data = nullptr;
};

// All that follows a key of the header's dictionary.
std::string_view AfterKey(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos)
    throw Corrupt(Format::kNpy, std::format("its header lacks '{}'", key));
  return Trim(header.substr(colon + 1));
}

std::vector<std::int64_t> ReadAxes(std::string_view text) {
  if (!text.starts_with('(')) throw Corrupt(Format::kNpy, "its shape is not a tuple");
  std::vector<std::int64_t> axes;
  for (std::string_view part : Split(text.substr(1, text.find(')') - 1), ',')) {
    part = Trim(part);
    if (part.empty()) continue;
    if (std::from_chars(part.data(), part.data() + part.size(), axes.emplace_back()).ec !=
        std::errc{}) {
      throw Corrupt(Format::kNpy, "its shape holds something other than a number");
    }
  }
  if (axes.size() == 2 || axes.size() == 3) return axes;
  throw Unsupported(Format::kNpy,
                    std::format("{} axes, not height, width and perhaps channels,", axes.size()));
}

NpyArray ReadArray(std::span<const std::byte> bytes) {
  const FileView file(bytes, Format::kNpy);
  const std::size_t length_bytes = file.LittleEndian(6, 1) == 1 ? 2 : 4;
  const std::string_view header = file.Bytes(8 + length_bytes, file.LittleEndian(8, length_bytes));
  if (header.size() > kMaxNpyHeaderBytes)
    throw Unsupported(Format::kNpy, "a header of over 64 KiB");

  // Such as '<f4', with its quotes.
  const std::string_view type = AfterKey(header, "descr").substr(0, 5);
  constexpr std::string_view kKinds = "uifb";
  const bool simple =
      type.size() == 5 && type[0] == type[4] && kKinds.find(type[2]) != std::string_view::npos;
  NpyArray array{.boolean = simple && type[2] == 'b',
                 .fortran = AfterKey(header, "fortran_order").starts_with("True")};
  if (simple && !array.boolean) {
    array.sample = {static_cast<StoredSample::Kind>(kKinds.find(type[2])), type[3] - '0',
                    type[1] == '>' ? std::endian::big : std::endian::little};
  }
  const std::optional<SampleType> decoded = array.sample.DecodedType();
  if (!simple || !decoded) throw Unsupported(Format::kNpy, "the dtype " + Printable(type));

  const std::vector<std::int64_t> axes = ReadAxes(AfterKey(header, "shape"));
  array.channel_axis = axes.size() == 3;
  array.shape =
      CheckedShape(Format::kNpy, axes[1], axes[0], array.channel_axis ? axes[2] : 1, *decoded);
  const std::size_t start = 8 + length_bytes + header.size();
  file.Require(start, array.shape.samples() * array.sample.bytes);
  array.data = bytes.data() + start;
  return array;
}

}  // namespace

FileInfo ProbeNpy(std::span<const std::byte> file) { return PlainInfo(ReadArray(file).shape); }

Decoded DecodeNpy(std::span<const std::byte> file, ChannelOrder order, ImageView pixels) {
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
  if (order == ChannelOrder::kBgr) SwapRedAndBlue(pixels);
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
                                   const EncodeOptions& options) {
  if (options.order == ChannelOrder::kBgr) SwapRedAndBlue(pixels);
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
