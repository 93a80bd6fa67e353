#include "server/pipeline/cpu_codecs.h"

#include <algorithm>
#include <nvtx3/nvtx3.hpp>
#include <utility>

#include "server/pipeline/digit_warnings.h"
#include "server/pipeline/memory/needs.h"

namespace sluice::server {
namespace {

// About what a small image takes to code.
constexpr std::chrono::milliseconds kSmallImageTimeout{2};
// Longer than the usual photograph takes.
constexpr std::chrono::milliseconds kCodecTimeSlice{100};

// The slices of a volume are its pages.
std::vector<codecs::Page> PagesToFill(const ImageTask& task) {
  std::vector<codecs::Page> pages;
  for (const codecs::SlicePlace& place : codecs::SlicePlacesOf(task.request.volumes))
    pages.push_back({.pixels = codecs::SliceOf(task.planes[place.volume].input, place.slice)});
  if (!pages.empty()) return pages;
  for (const Plane& plane : task.planes) {
    pages.push_back({.pixels = plane.input});
    if (!task.shares_input()) pages.back().needed = plane.plan->Cropped(plane.input.shape);
  }
  return pages;
}

void Decode(ImageTask& task, const codecs::Control& control) {
  const nvtx3::scoped_range range("decode");
  if (task.route.input == Place::kDevice) SpillInputToHost(task);
  std::vector<codecs::Page> pages = PagesToFill(task);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): only probed files come here
  const codecs::FileInfo& info = task.request.file_info.value();
  task.result.decoding_warnings = codecs::Decode(task.request.file, info, pages, control);
  for (std::size_t i = 0; i < pages.size(); ++i)
    (info.volume ? task.slices.emplace_back() : task.planes[i].metadata) =
        std::move(pages[i].metadata);
  for (std::size_t i = 0; const codecs::Volume& volume : task.request.volumes)
    task.planes[i++].metadata = task.slices[volume.pages.front()];
  WarnOfLostDigits(task);
}

void Encode(ImageTask& task, const codecs::Control& control) {
  const nvtx3::scoped_range range("encode");
  task.result.encoded = codecs::Encode(ResultPages(task), task.request.encoding, control);
  task.progress = Progress::kEncoded;
}

void Code(ImageTask& task, const codecs::Control& control) {
  const bool decodes = task.progress == Progress::kReceived;
  task.EndStage(Stage::kWait);
  try {
    (decodes ? Decode : Encode)(task, control);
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
  workers_.Start(threads_, [this](int worker) {
    ServeUntilClosed([&] { return CodeAndForward(workers_.Take(worker)); });
  });
  for (int worker = 0; worker < (threads_ + 3) / 4; ++worker) {
    small_task_workers_.emplace_back(
        [this] { ServeUntilClosed([this] { return CodeAndForward(batcher_.TakeSmall()); }); });
  }
}

void CpuCodecs::Stop() {
  workers_.Stop();
  small_task_workers_.clear();
}

void CpuCodecs::CodeOnACore(ImageTask& task) {
  const Cores::GiveUp cancelled = [&task] { return task.cancelled(); };
  const bool small = Batcher::IsSmall(task);
  // No core comes free soon while large images are coded.
  const auto brief = large_tasks_.value() > 0 ? std::chrono::milliseconds(0) : kSmallImageTimeout;
  Cores::Turn turn = cores_->Take(small ? brief : Cores::kForever, cancelled);
  if (task.cancelled()) return;  // It comes back to the batcher, which drops it.
  const Gauge::Share coding = small ? nullptr : large_tasks_.Add();
  Workers::Shift shift(workers_, task);
  Clock::time_point since = Clock::now();
  // Wherever a codec can be cancelled, it can also make way.
  const auto checkpoint = [&] {
    if (Clock::now() > since + kCodecTimeSlice) {
      shift.OnProgress();
      cores_->Yield(turn, cancelled);
      since = Clock::now();
    }
    return task.cancelled();
  };
  codecs::Control control{.cancelled = checkpoint, .room = task.request.shared.result_buffer};
  if (!small) {  // A small image is coded sooner than its helpers wake.
    control.parallel_for = [&](std::size_t count, const auto& body) {
      cores_->ParallelFor(count, body);
    };
  }
  Code(task, control);
}

bool CpuCodecs::CodeAndForward(std::vector<TaskPtr> one) {
  if (one.empty()) return false;
  CodeOnACore(*one.front());
  forward_(std::move(one.front()));
  return true;
}

}  // namespace sluice::server
