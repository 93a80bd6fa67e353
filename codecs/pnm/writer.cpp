// A binary PGM or PPM, or a PFM for floats.

#include <algorithm>
#include <bit>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

Encoded EncodePnm(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Control& /*control*/) {
  const Page& page = pages.front();
  const Shape& shape = page.pixels.shape;
  const bool floats = shape.type == SampleType::kF32;
  int maximum = 255;
  if (shape.type == SampleType::kU16) {
    maximum = page.metadata.maximum > 255 ? page.metadata.maximum : 65535;
    for (auto& sample :
         std::span(reinterpret_cast<std::uint16_t*>(page.pixels.data), shape.samples())) {
      sample = std::rotl(std::min<std::uint16_t>(sample, maximum), 8);  // The high byte is first.
    }
  }
  const std::string_view kinds = floats ? "fF" : "56";
  std::vector<std::uint8_t> file =
      AsBytes(std::format("P{}\n{} {}\n{}\n", kinds[IsGrey(shape) ? 0 : 1], shape.width,
                          shape.height, floats ? "-1.0" : std::to_string(maximum)));
  file.reserve(file.size() + shape.bytes());
  for (int y = 0; y < shape.height; ++y) {
    // A PFM starts at the bottom.
    const auto* row = reinterpret_cast<const std::uint8_t*>(page.pixels.data) +
                      (floats ? shape.height - 1 - y : y) * shape.row_bytes();
    file.insert(file.end(), row, row + shape.row_bytes());
  }
  return {std::move(file), shape};
}

}  // namespace

const FormatWriter kPnmWriter{EncodePnm};

}  // namespace sluice::codecs
