#pragma once

#include "codecs/codecs.h"

// Which of a file's metadata goes into its result, and in what state.
namespace sluice::codecs {

// What is true of pixels of `shape`, is not stripped, and fits the format. There is a warning for
// each part that does not fit. Its orientation is 1 where the file's cannot travel.
Metadata Carried(Metadata metadata, const Shape& shape, const EncodeOptions& options,
                 Warnings& warnings);

// Makes `carried` true of a picture that was turned upright from `orientation`.
void FollowTurn(Metadata& carried, int orientation, Format format, Warnings& warnings);

}  // namespace sluice::codecs
