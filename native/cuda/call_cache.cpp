#include "native/cuda/call_cache.h"

#include <algorithm>
#include <utility>

#include "native/cuda/graph_capture.h"

namespace sluice::native {
namespace {

constexpr std::size_t kMostCalls = 64;

void QueueAndRecord(PreparedCall& call) {
  try {
    call.Queue();
  } catch (...) {
    call.RecordUse();  // Some launches may be queued.
    throw;
  }
  call.RecordUse();
}

}  // namespace

void CallCache::Run(const std::shared_ptr<const ArrayPlans>& plans, const ConstArrayView& input,
                    const ArrayView& output, cudaStream_t stream) {
  const BesideCapture beside;
  if (IsCapturing(stream)) return CaptureCall(plans, input, output, stream);

  Key key{input, output, stream, 0, std::this_thread::get_id()};
  cuda::Check(cudaStreamGetId(stream, &key.stream_id), "asking about the stream");
  // A call leaves the list while it runs, so that threads do not wait for each other's launches.
  std::list<Entry> own;
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
    own.splice(own.end(), entries_, found);
  }
  lock.unlock();

  if (own.empty() || !own.front().call->TakeScratch()) {
    ReleaseEndedGraphs();
    own.emplace_front(key,
                      std::make_unique<PreparedCall>(plans, input, output, stream, Gpu::Current()));
    own.front().call->uploaded().MakeWait(stream);
  }
  QueueAndRecord(*own.front().call);

  lock.lock();
  entries_.splice(entries_.begin(), own, own.begin());
  if (entries_.size() > kMostCalls) own.splice(own.end(), entries_, std::prev(entries_.end()));
}

}  // namespace sluice::native
