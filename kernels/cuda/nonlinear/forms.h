#pragma once

#include "common/operations/bilateral.h"
#include "common/operations/extremum.h"
#include "common/operations/median.h"
#include "kernels/cuda/batch.h"

// The kernels of the non-linear operations.
namespace sluice::cuda {

// Null where no instance suits it.
Prepare* FindMedianNetwork(const Median& median, const PassBatch& batch);
Launch PrepareCountingMedian(const Median& median, const PassBatch& batch, Workspace& workspace);

// The shared memory that a block of PrepareRuns needs.
std::size_t RunsSharedBytes(const Extremum& extremum, const PassBatch& batch);
Launch PrepareRuns(const Extremum& extremum, const PassBatch& batch, Workspace& workspace);
Launch PrepareDirectExtremum(const Extremum& extremum, const PassBatch& batch,
                             Workspace& workspace);

Launch PrepareBilateral(const Bilateral& bilateral, const PassBatch& batch, Workspace& workspace);

}  // namespace sluice::cuda
