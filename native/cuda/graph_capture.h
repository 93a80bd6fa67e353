#pragma once

#include <memory>

#include "native/cuda/prepared_call.h"

// A captured call's tables are uploaded once, outside the graph, and last as long as the graph
// does.
namespace sluice::native {

bool IsCapturing(cudaStream_t stream);

// Adds the call to the graph that `stream` is capturing. The thread is BesideCapture.
void CaptureCall(const std::shared_ptr<const ArrayPlans>& plans, const ConstArrayView& input,
                 const ArrayView& output, cudaStream_t stream);

// Frees the tables of the graphs that have ended since it was last called.
void ReleaseEndedGraphs();

}  // namespace sluice::native
