#pragma once

#include <jxl/color_encoding.h>

#include <optional>

#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

constexpr std::uint32_t kHalfExponentBits = 5;

// A JPEG XL's native metadata. In any other format, a profile stands for it.
struct JxlCoding final : NativeMetadataOf<JxlCoding, formats::kJxl> {
  JxlCoding() = default;

  std::optional<JxlColorEncoding> colours;
  float peak_nits = 0;  // Zero leaves it to the colour space.
  int bits = 16;        // Of u16 samples.

  [[nodiscard]] std::size_t bytes() const override { return 0; }
  void Remove(const Strip& strip) override {
    if (!strip.icc) return;
    colours.reset();
    peak_nits = 0;
  }
  void Follow(const PageChange& change, Warnings& warnings) override {
    if (!change.reorders_colours() || !colours || colours->color_space != JXL_COLOR_SPACE_RGB ||
        colours->primaries == JXL_PRIMARIES_SRGB) {
      return;
    }
    colours->primaries = JXL_PRIMARIES_SRGB;
    warnings.emplace_back("the JPEG XL's primaries were dropped: the channels changed");
  }
  void WarnOfLoss(const FormatInfo& /*written*/, Warnings& /*warnings*/) const override {}
};

}  // namespace sluice::codecs
