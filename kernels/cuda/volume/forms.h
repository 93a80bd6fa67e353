#pragma once

#include "common/operations/volume_correlation.h"
#include "common/operations/volume_rank.h"
#include "kernels/cuda/choice.h"

// The kernels that read several slices at once. Each choice borrows its operation.
namespace sluice::cuda {

Choice ChooseSeparableVolume(const VolumeCorrelation& correlation);
Choice ChooseDenseVolume(const VolumeCorrelation& correlation, const PassBatch& batch);
Choice ChooseVolumeFft(const VolumeCorrelation& correlation, const PassBatch& batch);

// For the median of a box of three a side.
Choice ChooseVolumeMedian3(const VolumeRank& rank);
Choice ChooseVolumeSelection(const VolumeRank& rank, const PassBatch& batch);

}  // namespace sluice::cuda
