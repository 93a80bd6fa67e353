#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "codecs/fits/card.h"
#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// Whether a card lays out, scales or sums up the file's bytes, and so never travels.
bool DescribesStorage(std::string_view card);

// A FITS image's native metadata.
struct FitsHeader final : NativeMetadataOf<FitsHeader, formats::kFits> {
  FitsHeader() = default;

  FitsCards cards;
  std::optional<FitsCards> primary;  // The primary header, where the image is an extension.
  // Where the file's other units are kept: those that are copied before this image and after it.
  bool keeps_units = false;
  std::string before;
  std::string after;
  bool one_axis = false;      // The image is a spectrum or the like, and no row of a picture.
  double physical_scale = 1;  // Takes a sample to the value that the cards describe.

  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] bool describes_channel_axes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

}  // namespace sluice::codecs
