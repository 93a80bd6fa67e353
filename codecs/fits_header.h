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

// Keeps each place on the sky where it was: CRPIX, CDELT, CD, PC and SIP's polynomials.
void ResizeWcs(FitsHeader::Cards& cards, const Resizing& resizing);

}  // namespace sluice::codecs
