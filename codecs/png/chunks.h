#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "codecs/metadata/metadata.h"
#include "codecs/png/file.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// A PNG's native metadata.
struct PngChunks final : NativeMetadataOf<PngChunks, formats::kPng> {
  PngChunks() = default;

  // Each is whole chunks, one after another.
  std::string text;
  std::string colour;
  bool unlike_srgb = false;  // Without the colour chunks, viewers would show other colours.
  std::optional<StatedColours> stated;  // By those chunks, unless a profile overrules them.
  // By name, the data of the chunks that give the picture's place on a page, the size of a pixel in
  // the subject, and the physical values of the samples.
  std::map<std::string, std::string> measures;

  [[nodiscard]] std::size_t bytes() const override;
  [[nodiscard]] std::optional<StatedColours> colour_space() const override { return stated; }
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;

  // All of the chunks, for a place before the palette.
  [[nodiscard]] std::string Joined(bool has_profile) const;
};

inline std::string_view PngTextKey(const PngChunkView& text) {
  return text.data().substr(0, text.data().find('\0'));
}

}  // namespace sluice::codecs
