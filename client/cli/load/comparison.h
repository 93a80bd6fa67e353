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

// Compares pixels that went through a lossy codec. `coded` is `want` after the same round trip. In
// every block, the RMS error of `got` may be at most the tolerance plus 1.5 times that of `coded`.
// A level is one of the 8-bit file's.
std::optional<std::string> CompareBlocks(ConstImageView got, ConstImageView want,
                                         ConstImageView coded, double tolerance);

}  // namespace sluice::cli
