#pragma once

#include <cstddef>

#include "codecs/metadata/metadata.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// A volume's native metadata: whether its array has an axis for depth, even with a single slice.
struct NpyDepthAxis final : NativeMetadataOf<NpyDepthAxis, formats::kNpy> {
  NpyDepthAxis() = default;

  bool present = false;

  [[nodiscard]] std::size_t bytes() const override { return sizeof(*this); }
  void Remove(const Strip& /*strip*/) override {}
  void Follow(const PageChange& change, Warnings& /*warnings*/) override {
    present &= !change.depth.projected;
  }
  void WarnOfLoss(const FormatInfo& /*written*/, Warnings& /*warnings*/) const override {}
};

}  // namespace sluice::codecs
