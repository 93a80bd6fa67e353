#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "codecs/fits/card.h"
#include "codecs/metadata/metadata.h"

namespace sluice::codecs {

// Whether a card is still true of a result: not one that lays out, scales or sums up the samples.
bool OutlivesFiltering(std::string_view card);

// A FITS image's native metadata.
struct FitsHeader final : NativeMetadata {
  FitsCards cards;  // Those for which OutlivesFiltering holds.
  std::optional<FitsCards>
      primary;  // Those of the primary header, where the image is an extension.

  [[nodiscard]] const FormatInfo& format() const override;
  [[nodiscard]] std::unique_ptr<NativeMetadata> Clone() const override {
    return std::make_unique<FitsHeader>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const PageChange& change, Warnings& warnings) override;
  void FollowTurn(Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

}  // namespace sluice::codecs
