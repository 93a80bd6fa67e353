#include "server/pipeline/cpu_codecs.h"

#include <algorithm>
#include <nvtx3/nvtx3.hpp>
#include <utility>

#include "server/pipeline/memory/needs.h"

namespace sluice::server {
namespace {

// About what a small image takes to code.
constexpr std::chrono::milliseconds kSmallImageTimeout{2};

void Decode(ImageTask& task, const codecs::Cancelled& cancelled) {
  const nvtx3::scoped_range range("decode");
  if (task.route.input == Place::kDevice) SpillInputToHost(task);
  std::vector<codecs::Page> pages;
  pages.reserve(task.planes.size());
  for (const Plane& plane : task.planes) pages.push_back({plane.input});
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only probed files come here
  const codecs::FileInfo& info = task.request.file_info.value();
  task.result.decoding_warnings = codecs::Decode(task.request.file, info, pages, cancelled);
  for (std::size_t i = 0; i < pages.size(); ++i)
    task.planes[i].metadata = std::move(pages[i].metadata);
}

void Encode(ImageTask& task, const codecs::Cancelled& cancelled) {
  const nvtx3::scoped_range range("encode");
  task.result.encoded = codecs::Encode(TakeResultPages(task), task.request.encoding, cancelled);
  task.progress = Progress::kEncoded;
}

void Code(ImageTask& task) {
  const bool decodes = task.progress == Progress::kReceived;
  task.EndStage(Stage::kWait);
  try {
    (decodes ? Decode : Encode)(task, [&task] { return task.cancelled(); });
  } catch (const std::exception&) {
    task.result.report.status = CurrentExceptionStatus();
  }
  if (decodes) task.EndDecoding();
  task.EndStage(decodes ? Stage::kDecode : Stage::kEncode);
}

}  // namespace

CpuCodecs::CpuCodecs(std::shared_ptr<Cores> cores, int threads, Forward forward)
    : cores_(std::move(cores)),
      threads_(threads > 0 ? std::min(threads, cores_->count()) : cores_->count()),
      forward_(std::move(forward)) {
  nvtx3::mark("start");  // NVTX sets itself up at its first call, which must not race with others.
  for (int worker = 0; worker < threads_ + (threads_ + 3) / 4; ++worker) {
    workers_.emplace_back([this, worker] { Serve(worker >= threads_); });
  }
}

void CpuCodecs::Stop() {
  batcher_.Close();
  workers_.clear();
}

void CpuCodecs::CodeOnACore(ImageTask& task) {
  if (Batcher::IsSmall(task)) {
    // No core comes free soon while large images are coded.
    const Cores::Turn turn =
        cores_->Take(large_tasks_.value() > 0 ? std::chrono::milliseconds(0) : kSmallImageTimeout);
    return Code(task);
  }
  const Cores::Turn turn = cores_->Take();
  if (task.cancelled()) return;  // It comes back to the batcher, which drops it.
  const Gauge::Share coding = large_tasks_.Add();
  Code(task);
}

void CpuCodecs::Serve(bool only_small) {
  ServeUntilClosed([&] {
    std::vector<TaskPtr> one = only_small ? batcher_.TakeSmall() : batcher_.Take();
    if (one.empty()) return false;
    CodeOnACore(*one.front());
    forward_(std::move(one.front()));
    return true;
  });
}

}  // namespace sluice::server
