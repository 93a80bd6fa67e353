#pragma once

#include "common/operations/bilateral.h"
#include "common/operations/extremum.h"
#include "common/operations/median.h"
#include "kernels/cuda/batch.h"
#include "kernels/cuda/target.h"

// The kernels of the non-linear operations. A Find function returns null where its kernel does not
// suit the window.
namespace sluice::cuda {

Prepare* FindMedianNetwork(const Median& median, const PassBatch& batch);
Prepare* FindByteMedian(const Median& median, const PassBatch& batch, const Target& target);
Prepare* FindRankMedian(const Median& median, const Target& target);
Launch PrepareCountingMedian(const Median& median, const PassBatch& batch, Workspace& workspace);

Prepare* FindExtremumNetwork(const Extremum& extremum, const PassBatch& batch);
// The shared memory that a block of PrepareRuns needs.
std::size_t RunsSharedBytes(const Extremum& extremum, const PassBatch& batch);
Launch PrepareRuns(const Extremum& extremum, const PassBatch& batch, Workspace& workspace);
Launch PrepareDirectExtremum(const Extremum& extremum, const PassBatch& batch,
                             Workspace& workspace);

Prepare* FindSlidingBilateral(const Bilateral& bilateral, const PassBatch& batch,
                              const Target& target);
Launch PrepareBilateral(const Bilateral& bilateral, const PassBatch& batch, Workspace& workspace);

Prepare PrepareFootprintRank;
Prepare PrepareNlMeans;

}  // namespace sluice::cuda
