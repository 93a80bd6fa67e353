#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/metadata/metadata.h"

// The chunks of a PNG that need no inflating, wherever in the file they lie.
namespace sluice::codecs {

constexpr std::string_view kPngXmpKey{"XML:com.adobe.xmp\0", 18};

// A PNG's native metadata.
struct PngChunks final : NativeMetadata {
  // Each is whole chunks, one after another.
  std::string text;
  std::string colour;
  bool unlike_srgb = false;  // Without the colour chunks, viewers would show other colours.

  [[nodiscard]] const FormatInfo& format() const override;
  [[nodiscard]] std::unique_ptr<NativeMetadata> Clone() const override {
    return std::make_unique<PngChunks>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void FollowTurn(Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

// The first eXIf chunk, unless it is damaged. Empty where there is none.
std::vector<std::uint8_t> PngExif(std::span<const std::byte> file);

// Copies the text and colour chunks as they are, and warns of chunks that no part of Sluice reads.
PngChunks ReadPngChunks(std::span<const std::byte> file, Warnings& warnings);

}  // namespace sluice::codecs
