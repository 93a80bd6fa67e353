#pragma once

#include "common/operations/correlation.h"
#include "kernels/cpu/tile_kernel.h"

// Quicker ways than DirectCorrelator for kernels of special kinds. Each writer borrows the
// correlation.
namespace sluice::cpu {

// All taps are equal, there are enough of them, and the rows that it keeps would not be mostly
// border.
bool IsBox(const Correlation& correlation, const Shape& input);
Tiling BoxTiling(const Correlation& correlation, const Shape& output);
TileWriter BoxCorrelator(const Correlation& correlation, SampleType input);

// A small symmetric kernel of rank one from u8 to u8, mostly in integers. Null for any other.
TileWriter ByteCorrelator(const Correlation& correlation, const Shape& input, SampleType output);

}  // namespace sluice::cpu
