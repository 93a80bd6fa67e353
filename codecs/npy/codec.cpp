// NumPy's .npy, as an array of height x width or height x width x channels.

#include <algorithm>
#include <array>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/support/file_view.h"
#include "common/formats/npy_array.h"
#include "common/formats/npy_file.h"

namespace sluice::codecs {
namespace {

Shape ShapeOf(const NpyFile& array) {
  const std::vector<std::int64_t>& axes = array.shape();
  if (axes.size() != 2 && axes.size() != 3) {
    throw Unsupported(formats::kNpy,
                      std::format("{} axes, not height, width and perhaps channels,", axes.size()));
  }
  if (array.count() == 0) throw Unsupported(formats::kNpy, "an empty array");
  return CheckedShape(formats::kNpy, axes[1], axes[0], axes.size() == 3 ? axes[2] : 1,
                      array.type());
}

FileInfo ProbeNpy(std::span<const std::byte> file, const ProbeOptions& options) {
  return OnePage(ShapeOf(NpyFile(AsText(file), options.keep_type)));
}

Decoded DecodeNpy(std::span<const std::byte> file, ImageView pixels, const Control& control) {
  const NpyFile array(AsText(file), KeepsType(pixels));
  const Shape shape = ShapeOf(array);
  CheckBuffer(pixels, shape);
  if (array.in_c_order()) {
    ForEachStretch(control, shape.samples(), [&](std::size_t first, std::size_t count) {
      array.ReadStretch(first, count, pixels.data);
    });
  } else {
    array.Read(pixels.data);
  }
  if (array.boolean()) {
    const auto truth = static_cast<std::byte>(MaskValue(shape.type));
    for (std::byte& sample : std::span(pixels.data, shape.bytes())) {
      if (sample != std::byte{0}) sample = truth;
    }
  }
  Decoded decoded{.metadata = {.lossless = true}};
  if (array.shape().size() == 3) decoded.metadata.channel_axes = {shape.channels};
  if (shape.height <= 4 && shape.channels > 4) {
    decoded.warnings.emplace_back(
        "the last axis was taken as the channels, though the first looks like them");
  }
  if (IsNpy(array.trailer())) {
    decoded.warnings.emplace_back(
        "the file's further arrays were dropped: only its first is filtered");
  }
  if (array.sample().loses_digits()) decoded.warnings.push_back(array.sample().LostDigitsWarning());
  return decoded;
}

Encoded EncodeNpy(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Control& control) {
  const ImageView pixels = pages.front().pixels;
  const Metadata& metadata = pages.front().metadata;
  constexpr std::array kTypes{"|u1", "<u2", "<i2", "<f4", "<f2", "<f8", "<i4", "<u4", "|b1"};
  constexpr std::string_view kStart{"\x93NUMPY\1\0\x76\0", 10};  // Version 1, and 118 bytes more.
  const Shape& shape = pixels.shape;
  const bool channel_axis = shape.channels > 1 || !metadata.channel_axes.empty();
  const std::string header =
      std::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}, {}{}), }}",
                  kTypes.at(static_cast<int>(shape.type) - 1), shape.height, shape.width,
                  channel_axis ? std::format(", {}", shape.channels) : "");
  Encoded file{AsBytes(std::format("{}{:117}\n", kStart, header)), shape};
  std::byte* samples = OpenGap(file, file.bytes.size(), shape.bytes(), control.room).data();
  ForEachStretch(control, shape.bytes(), [&](std::size_t first, std::size_t count) {
    std::copy_n(pages.front().pixels.data + first, count, samples + first);
  });
  return file;
}

}  // namespace

const FormatReader kNpyReader{ProbeNpy, DecodeOnlyPage<DecodeNpy>};
const FormatWriter kNpyWriter{EncodeNpy};

}  // namespace sluice::codecs
