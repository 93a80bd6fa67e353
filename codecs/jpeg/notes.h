#pragma once

#include <string>

#include "codecs/metadata/iptc.h"
#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// A JPEG's native metadata.
struct JpegNotes final : NativeMetadataOf<JpegNotes, formats::kJpeg> {
  JpegNotes() = default;

  std::string comments;  // Whole COM segments. They are free text, which no change makes false.
  std::string iptc;

  [[nodiscard]] std::size_t bytes() const override { return comments.size() + iptc.size(); }
  void Remove(const Strip& strip) override {
    if (strip.gps) iptc = IptcWithoutPlace(iptc);
    if (!strip.exif) return;
    comments.clear();
    iptc.clear();
  }
  void Follow(const PageChange& change, Warnings& /*warnings*/) override {
    iptc = FollowIptc(iptc, change);
  }
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override {
    if (!comments.empty()) warnings.push_back(NotWritten("JPEG's comment", written));
    if (!iptc.empty()) warnings.push_back(NotWritten("IPTC", written));
  }
};

}  // namespace sluice::codecs
