#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codecs/metadata/page_change.h"
#include "codecs/metadata/tags.h"
#include "codecs/support/warnings.h"
#include "codecs/tiff/imagej.h"

namespace sluice::codecs {

// ImageJ's binary metadata: the channels' lookup tables and display ranges, the slices' labels, the
// image's info and properties, and its ROI and overlay.
class ImageJMetadata {
 public:
  static constexpr std::uint16_t kLengthsTag = 50838;
  static constexpr std::uint16_t kDataTag = 50839;

  // Removes the two tags from a `page` of a file in this byte order. Warns where they are damaged.
  static ImageJMetadata Take(Directory& page, std::endian order, Warnings& warnings);
  // For a little-endian file.
  void Put(Directory& page) const;

  [[nodiscard]] std::size_t bytes() const;
  // Whether it has a part that ImageJ reads from a stack only if that is not compressed.
  [[nodiscard]] bool NeedsPlainStack() const;

  void RemoveTexts();
  void Follow(const PageChange& change, Warnings& warnings);
  // For its labels and ROIs, where the depth changed. Without the input's `stack` they are dropped.
  void FollowDepth(const std::optional<ImageJStack>& stack, const PageChange& change,
                   Warnings& warnings);
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const;

 private:
  bool Parse(const Tag& lengths, std::string_view data, std::endian order);
  void FollowRanges(const PageChange& change, Warnings& warnings);
  void FollowInfo(const PageChange& change, Warnings& warnings);
  bool PickLabels(const ImageJStack& stack, const PageChange& change);
  void MoveRois(const PageChange& change, Warnings& warnings);

  // The items of each kind, little-endian. No kind is without items.
  std::map<std::uint32_t, std::vector<std::string>> kinds_;
};

}  // namespace sluice::codecs
