#pragma once

#include "kernels/cuda/choice.h"
#include "kernels/cuda/volume/forms.h"

namespace sluice::cuda {

inline Choice Choose(const VolumeRank& rank, const PassBatch& batch, const Target& /*target*/) {
  const bool small_median = rank.bounds() == Rect{-1, -1, 3, 3, -1, 3} && rank.samples() == 27 &&
                            rank.ranking.percent == Ranking::kMedian;
  return small_median ? ChooseVolumeMedian3(rank) : ChooseVolumeSelection(rank, batch);
}

}  // namespace sluice::cuda
