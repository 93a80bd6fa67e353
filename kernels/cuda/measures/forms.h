#pragma once

#include "kernels/cuda/batch.h"

// The kernels that measure a whole image, and write a table.
namespace sluice::cuda {

constexpr std::string_view kMeasureName = "histogram";

Prepare PreparePercentiles;
std::size_t PercentilesTemporaryBytes(const PassBatch& batch);
Prepare PrepareOtsu;
std::size_t OtsuTemporaryBytes(const PassBatch& batch);
Prepare PrepareClaheTables;

}  // namespace sluice::cuda
