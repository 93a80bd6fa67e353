#pragma once

#include "kernels/cuda/architectures.h"
#include "kernels/cuda/batch.h"

// What each form of a correlation takes, in picoseconds for a sample. The figures are fitted to the
// H100's times in docs/kernels.md, and scaled for other cards.
namespace sluice::cuda::cost {

using Estimate = double(const PassBatch& batch, const Architecture& card);

Estimate Bytes;
Estimate Tma;
Estimate Column;
Estimate Unrolled;
Estimate General;
Estimate SeparableInOneLaunch;
Estimate SeparableInTwoLaunches;
Estimate RunningSum;
Estimate Fft;
Estimate TensorPlanes;
Estimate TensorBytes;
Estimate TensorSeparable;

}  // namespace sluice::cuda::cost
