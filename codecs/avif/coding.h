#pragma once

#include <avif/avif.h>

#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// An AVIF's native metadata: its bits, and the numbers (CICP) that name its colour space.
struct AvifCoding final : NativeMetadataOf<AvifCoding, formats::kAvif> {
  AvifCoding() = default;

  int bits = 10;
  avifColorPrimaries primaries = AVIF_COLOR_PRIMARIES_BT709;
  avifTransferCharacteristics curve = AVIF_TRANSFER_CHARACTERISTICS_SRGB;
  bool lacks_profile = false;  // No profile can stand for the curve, as for those of HDR.

  [[nodiscard]] std::size_t bytes() const override { return 0; }
  void Remove(const Strip& strip) override {
    if (!strip.icc) return;
    primaries = AVIF_COLOR_PRIMARIES_BT709;
    curve = AVIF_TRANSFER_CHARACTERISTICS_SRGB;
    lacks_profile = false;
  }
  void Follow(const PageChange& change, Warnings& warnings) override {
    if (!change.reorders_colours() || Cicp{primaries}.chromaticities() == kSrgbChromaticities)
      return;
    primaries = AVIF_COLOR_PRIMARIES_BT709;
    warnings.emplace_back("the AVIF's primaries were dropped: the channels changed");
  }
  [[nodiscard]] std::optional<StatedColours> colour_space() const override {
    return lacks_profile ? std::optional(StatedColours{.gamma = std::nullopt}) : std::nullopt;
  }
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override {
    if (lacks_profile) warnings.push_back(NotWritten("AVIF's HDR colour space", written));
  }
};

}  // namespace sluice::codecs
