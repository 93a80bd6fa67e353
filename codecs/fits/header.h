#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/metadata/metadata.h"

// The cards of a FITS header.
namespace sluice::codecs {

constexpr std::size_t kFitsCardBytes = 80;
constexpr std::size_t kFitsBlockBytes = 2880;

std::string FitsCard(std::string_view keyword, std::string_view value);

// Whether a card is still true of a result: not one that lays out, scales or sums up the samples.
bool OutlivesFiltering(std::string_view card);

// A FITS image's native metadata.
struct FitsHeader final : NativeMetadata {
  using Cards = std::vector<std::string>;

  Cards cards;                   // Those for which OutlivesFiltering holds.
  std::optional<Cards> primary;  // Those of the primary header, where the image is an extension.

  [[nodiscard]] const FormatInfo& format() const override;
  [[nodiscard]] std::unique_ptr<NativeMetadata> Clone() const override {
    return std::make_unique<FitsHeader>(*this);
  }
  [[nodiscard]] std::size_t bytes() const override;
  void Remove(const Strip& strip) override;
  void Follow(const Resizing& resizing, Warnings& warnings) override;
  void FollowTurn(Warnings& warnings) override;
  void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const override;
};

}  // namespace sluice::codecs
