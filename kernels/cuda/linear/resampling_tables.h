#pragma once

#include <vector>

#include "common/operations/resample.h"
#include "kernels/cuda/batch.h"

namespace sluice::cuda {

// ResamplingTaps, on the device.
struct ResamplingTable {
  const Interval* runs;
  const float* weights;
  int pitch;
  int input_row;  // In samples.
};

// For each image of a pass that resamples. Images of one size share their weights.
std::vector<ResamplingTable> UploadResamplingTables(const PassBatch& batch, Workspace& workspace);

}  // namespace sluice::cuda
