#pragma once

#include "common/plan/resampling.h"
#include "kernels/cpu/tile.h"

// Each operation but correlation on one tile of its output, for passes.cpp.
namespace sluice::cpu {

void Run(const AlphaResolve& resolve, const Operands& images, const Tile& tile);
void Run(const Pointwise& operation, const Operands& images, const Tile& tile);
void Run(const Resample& resample, const ResamplingTaps& taps, const Operands& images,
         const Tile& tile);
void Run(const Median& median, const Operands& images, const Tile& tile);
void Run(const Extremum& extremum, const Operands& images, const Tile& tile);
void Run(const Bilateral& bilateral, const Operands& images, const Tile& tile);

}  // namespace sluice::cpu
