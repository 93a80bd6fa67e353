#pragma once

#include <memory>
#include <string>

#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// A JPEG's native metadata. Comments are free text, which no change of the picture makes false.
struct JpegComments final : NativeMetadata {
  std::string segments;  // Whole COM segments, one after another.

  [[nodiscard]] const FormatInfo& format() const override { return formats::kJpeg; }
  [[nodiscard]] std::unique_ptr<NativeMetadata> Clone() const override {
    return std::make_unique<JpegComments>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override { return segments.size(); }
  void Remove(const Strip& strip) override {
    if (strip.exif) segments.clear();
  }
  void Follow(const PageChange& /*change*/, Warnings& /*warnings*/) override {}
  void FollowTurn(Warnings& /*warnings*/) override {}
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override {
    if (!segments.empty()) warnings.push_back(NotWritten("JPEG's comment", written));
  }
};

}  // namespace sluice::codecs
