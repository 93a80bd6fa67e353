#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/fits/card.h"
#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// Whether a card lays out, scales or sums up the file's bytes, and so never travels.
bool DescribesStorage(std::string_view card);

// A unit that goes into the result as it is.
struct CopiedUnit {
  std::string header;
  std::string_view data;  // In `held`, or else in the file.
  char padding = '\0';
  std::shared_ptr<const std::string> held{};
};

// A FITS image's native metadata. Of volumes, only the image's first slice has it.
struct FitsHeader final : NativeMetadataOf<FitsHeader, formats::kFits> {
  FitsHeader() = default;

  FitsCards cards;
  std::optional<FitsCards> primary;  // The primary header, where the image is an extension.
  // Where the file's other units are kept: those that are copied before this image and after it.
  bool keeps_units = false;
  std::vector<CopiedUnit> before;
  std::vector<CopiedUnit> after;
  // Where the image is read as volumes: the number of the axis that is their depth, as in NAXIS3,
  // and the lengths of all axes past the second.
  int depth_axis = 0;
  std::vector<int> volume_axes;
  bool one_axis = false;      // The image is a spectrum or the like, and no row of a picture.
  double physical_scale = 1;  // Takes a sample to the value that the cards describe.

  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] bool describes_channel_axes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;

 private:
  // Returns false where it removes the axis.
  bool FollowDepth(const DepthChange& depth);
};

}  // namespace sluice::codecs
