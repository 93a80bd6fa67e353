#pragma once

#include "common/operations/volume_correlation.h"
#include "kernels/cpu/tile_kernel.h"

// Correlates a volume with a large dense kernel: by a Fourier transform of each slice of a tile,
// and then by plain sums along the depth at each frequency.
namespace sluice::cpu {

Tiling VolumeTransformTiling(const Kernel& kernel, const Shape& volume);

// A tile with a NaN, or with a value so large that a transform could overflow, goes to `direct`.
// It borrows the correlation.
TileWriter ByVolumeTransform(const VolumeCorrelation& correlation, const Shape& volume,
                             TileWriter direct);

}  // namespace sluice::cpu
