#pragma once

#include <set>
#include <string>
#include <vector>

#include "codecs/exr/header.h"
#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// The native metadata of a part of an OpenEXR file.
struct ExrAttributes final : NativeMetadataOf<ExrAttributes, formats::kExr> {
  ExrAttributes() = default;

  ExrHeader header;  // Without what says how the samples are stored.
  std::vector<std::string>
      channels;                   // Their names, in the pixels' order. Empty for the usual ones.
  std::set<std::string> halves;   // The channels that were stored as f16.
  std::uint32_t compression = 3;  // As the file numbers it: ZIP.

  [[nodiscard]] std::size_t bytes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

// R, G and B, or else Y; then extra channels by their numbers; and then A.
std::vector<std::string> UsualExrChannels(int channels, const ChannelLayout& layout);

}  // namespace sluice::codecs
