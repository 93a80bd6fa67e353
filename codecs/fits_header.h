#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "codecs/metadata.h"

// The cards of a FITS header.
namespace sluice::codecs {

constexpr std::size_t kFitsCardBytes = 80;
constexpr std::size_t kFitsBlockBytes = 2880;

std::string FitsCard(std::string_view keyword, std::string_view value);

// Whether a card is still true of a result: not one that lays out, scales or sums up the samples.
bool OutlivesFiltering(std::string_view card);

// Corrects the world coordinates and the image's sections, and warns of other cards that speak of
// the old pixels.
void ResizeFitsHeader(FitsHeader& header, const Resizing& resizing, Warnings& warnings);

}  // namespace sluice::codecs
