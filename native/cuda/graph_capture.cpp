#include "native/cuda/graph_capture.h"

#include <list>
#include <mutex>

#include "sluice/status.h"

namespace sluice::native {
namespace {

using CapturedCalls = std::list<PreparedCall>;

// CUDA reports a graph's end on a thread that may not call it, so the calls wait here.
struct EndedCalls {
  std::mutex mutex;
  CapturedCalls calls;
};

EndedCalls& Ended() {
  static auto& ended = *new EndedCalls;
  return ended;
}

void OnGraphEnd(void* owned) {
  const std::unique_ptr<CapturedCalls> calls(static_cast<CapturedCalls*>(owned));
  const std::scoped_lock lock(Ended().mutex);
  Ended().calls.splice(Ended().calls.end(), *calls);
}

}  // namespace

bool IsCapturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  cuda::Check(cudaStreamIsCapturing(stream, &status), "asking about the stream");
  return status != cudaStreamCaptureStatusNone;
}

void CaptureCall(const std::shared_ptr<const ArrayPlans>& plans, const ConstArrayView& input,
                 const ArrayView& output, cudaStream_t stream) {
  Gpu& gpu = Gpu::Current();
  if (!gpu.attributes().memory_pools) {
    throw Error(Reason::kDeviceFault,
                "this GPU has no memory pools, so a graph cannot hold a chain's memory");
  }
  ReleaseEndedGraphs();
  auto calls = std::make_unique<CapturedCalls>();
  PreparedCall& call = calls->emplace_back(plans, input, output, stream, gpu);
  call.uploaded().Wait();
  call.Queue();

  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  cuda::Check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), "asking about the graph");
  cudaUserObject_t object = nullptr;
  cuda::Check(
      cudaUserObjectCreate(&object, calls.get(), OnGraphEnd, 1, cudaUserObjectNoDestructorSync),
      "giving a graph its tables");
  static_cast<void>(calls.release());  // NOLINT(bugprone-unused-return-value): the object owns them
  cuda::Check(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove),
              "giving a graph its tables");
}

void ReleaseEndedGraphs() {
  CapturedCalls calls;
  const std::scoped_lock lock(Ended().mutex);
  calls.swap(Ended().calls);
}

}  // namespace sluice::native
