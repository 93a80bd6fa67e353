#pragma once

#include <string_view>

#include "codecs/fits/card.h"
#include "common/plan/image_change.h"

// The world coordinate system (WCS) of a FITS header, with its alternates, SIP's distortion, and
// IRAF's physical coordinates.
namespace sluice::codecs {

// Keeps each place on the sky where it was.
void MoveWcs(FitsCards& cards, const CoordinateMap& coordinates);

// Whether a card belongs to the WCS of a third or later axis, or counts the axes.
bool DescribesChannelAxes(std::string_view card);

}  // namespace sluice::codecs
