#include "codecs/metadata/icc.h"

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

std::size_t ProfileField(std::span<const std::uint8_t> icc, std::size_t offset, std::size_t bytes) {
  return AsNumber(AsText(icc).substr(offset, bytes), std::endian::big);
}

}  // namespace

std::optional<int> ProfileColours(std::span<const std::uint8_t> icc) {
  constexpr std::size_t kHeaderBytes = 132;  // With the count of tags.
  constexpr std::size_t kTagBytes = 12;
  if (icc.size() < kHeaderBytes) return std::nullopt;
  const std::size_t size = ProfileField(icc, 0, 4);
  const std::size_t tags = ProfileField(icc, 128, 4);
  if (size > icc.size() || size < kHeaderBytes + tags * kTagBytes) return std::nullopt;
  const std::string_view space = AsText(icc).substr(16, 4);
  if (space == "GRAY") return 1;
  if (space == "RGB ") return 3;
  return space == "CMYK" ? std::optional(4) : std::nullopt;
}

std::string_view ColoursName(int colours) {
  if (colours == 1) return "grey";
  return colours == 3 ? "RGB" : "CMYK";
}

bool ProfileHasExactLength(std::span<const std::uint8_t> icc) {
  const std::size_t version = ProfileField(icc, 8, 1);
  return ProfileField(icc, 0, 4) == icc.size() && (version < 4 || icc.size() % 4 == 0);
}

}  // namespace sluice::codecs
