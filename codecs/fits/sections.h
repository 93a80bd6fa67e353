#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"

// The cards in which IRAF names a rectangle of pixels, such as DATASEC = '[1:2048,1:4096]'.
namespace sluice::codecs {

// The first and the last pixel along one axis, counted from 1. It may run backwards.
struct PixelRange {
  double first = 0;
  double last = 0;
};

using Section = std::array<PixelRange, 2>;

// Nothing where the card holds anything else.
std::optional<Section> ParseSection(std::string_view card);
// As the value of a card.
std::string SectionValue(const Section& section);

// Takes a position in the input to the result, where the centre of the first pixel is at 1.
constexpr LinearMap MoveOfFitsPixel(const LinearMap& map) {
  return {1 / map.scale, ToResult(map, -0.5) + 0.5};
}

// A section of the image, in the result's pixels. Nothing where none of it is left.
std::optional<Section> MoveSection(const Section& section, const PageChange& change);

// `detector` is the part of the detector that the section `data` of the image shows. Returns the
// part that the result still shows, if any. The change has no turn.
std::optional<Section> CropDetectorSection(const Section& detector, const Section& data,
                                           const PageChange& change);

}  // namespace sluice::codecs
