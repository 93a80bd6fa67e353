#pragma once

#include <optional>
#include <string>

#include "sluice/image.h"

// Whether a result is near enough to its reference. The images must have one shape. Each function
// describes the first place where it is not, or returns nothing. A tolerance is in levels.
namespace sluice::cli {

// Every sample must be within the tolerance. A level of f32 is 1e-4 of the largest finite sample.
std::optional<std::string> CompareSamples(ConstImageView got, ConstImageView want,
                                          double tolerance);

// For pixels that went through a lossy codec, as `coded` is `want` after such a trip. In every
// block, the RMS error of `got` must be within the tolerance of 1.5 times that of `coded`. A level
// is one of the 8-bit file's.
std::optional<std::string> CompareBlocks(ConstImageView got, ConstImageView want,
                                         ConstImageView coded, double tolerance);

}  // namespace sluice::cli
