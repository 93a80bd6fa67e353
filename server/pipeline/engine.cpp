#include "server/pipeline/engine.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <nvtx3/nvtx3.hpp>
#include <utility>

namespace sluice::server {
namespace {

// About half a millisecond of PCIe. That hides the cost of a launch, and larger batches would only
// leave the other lanes with less to overlap.
constexpr std::size_t kLaneBatchBytes = std::size_t{32} << 20;

// A client that sends raw frames one by one is back within this, and then finds a lane awake.
constexpr std::chrono::microseconds kPollingAfterFrame{1000};

// A pixel that stays on the device costs a lane far less than one that is copied.
std::size_t BatchBytes(const Plane& plane) {
  const auto cost = [](const ImageView& side) {
    return side.shape.bytes() / (side.space == MemorySpace::kDevice ? 8 : 1);
  };
  return cost(plane.input) + cost(plane.output);
}

std::size_t BatchBytesOfTask(const ImageTask& task) {
  std::size_t bytes = 0;
  for (const Plane& plane : task.planes) bytes += BatchBytes(plane);
  // Arithmetic fills a batch too, so that no brief image shares one with a slow image.
  return std::max(bytes,
                  static_cast<std::size_t>(std::min(task.batch_share, 2.0) * kLaneBatchBytes));
}

bool FilteredAlike(const ImageTask& first, const ImageTask& other) {
  const auto is_one_batch = [](const ImageTask& task) {
    return std::ranges::none_of(std::span(task.planes).subspan(1), &Plane::starts_batch);
  };
  return is_one_batch(first) && is_one_batch(other) &&
         other.planes.front().plan->BatchesWith(*first.planes.front().plan);
}

constexpr BatchRule kLaneBatch{
    .alike = FilteredAlike, .bytes = BatchBytesOfTask, .max_bytes = kLaneBatchBytes};

// A stack may have thousands of batches, so its report gets one span for each stage.
void AddUpSpans(std::vector<Span>& spans) {
  std::vector<Span> sums;
  for (const Span& span : spans) {
    const auto same = std::ranges::find(sums, span.stage, &Span::stage);
    if (same == sums.end()) {
      sums.push_back(span);
    } else {
      same->duration += span.duration;
    }
  }
  spans = std::move(sums);
}

}  // namespace

void DivideIntoBatches(std::span<Plane> planes) {
  const Plan* plan = nullptr;
  std::size_t bytes = 0;
  for (Plane& plane : planes) {
    bytes += BatchBytes(plane);
    plane.starts_batch =
        plan == nullptr || bytes > kLaneBatchBytes || !plane.plan->BatchesWith(*plan);
    if (plane.starts_batch) bytes = BatchBytes(plane);
    plan = plane.plan.get();
  }
}

Engine::Engine(Processor processor, const EngineConfig& config, Forward forward, PinnedMemory* pool)
    : backend_(std::move(processor.backend)),
      memory_(std::move(processor.memory)),
      forward_(std::move(forward)),
      pool_(pool) {
  if (memory_ != nullptr) {
    const bool codes = !processor.codecs.codecs.empty();
    const auto& budgets =
        budgets_.emplace(*memory_, codes ? config.device_bytes : 0, config.lane_bytes);
    if (codes) {
      codecs_ = std::make_unique<DeviceCodecStation>(std::move(processor.codecs), *memory_, budgets,
                                                     forward_);
    }
  }
  const int lanes = config.lanes > 0 ? config.lanes : backend_->preferred_lanes();
  for (int lane = 0; lane < lanes; ++lane) lanes_.push_back(backend_->MakeLane());
  workers_.Start(lanes, std::bind_front(&Engine::Serve, this));
}

void Engine::Stop() {
  if (codecs_ != nullptr) codecs_->Stop();
  workers_.Stop();
  pinner_.Stop();
}

void Engine::Add(TaskPtr task) {
  for (const Plane& plane : task->planes) {
    if (task->batch_share > 1) break;
    task->batch_share += backend_->BatchShare({plane.plan.get(), plane.input, plane.output});
  }
  batcher_.Add(std::move(task));
}

void Engine::Serve(int number) {
  std::unique_ptr<Lane> spare;
  std::unique_ptr<Lane>& lane = workers_.IsSpare(number) ? spare : lanes_[number];
  bool lone_frame = false;
  ServeUntilClosed([&] {
    auto tasks = workers_.Take(number, kLaneBatch,
                               lone_frame ? kPollingAfterFrame : std::chrono::microseconds{});
    if (tasks.empty()) return false;
    {
      Workers::Shift shift(workers_, *tasks.front());
      Run(number, lane, tasks, shift);
      if (shift.slow()) spare.reset();  // Or each would keep the memory of a large image.
    }
    lone_frame = load_.value() == tasks.front()->pixel_bytes() &&
                 NextStation(*tasks.front()) == Station::kDeliver;
    for (TaskPtr& task : tasks) forward_(std::move(task));
    return true;
  });
}

// Raw pixels, whose time is all copying, wait for their memory to be pinned. Files do not.
void Engine::PinMemoryOf(const ImageTask& task) {
  if (!backend_->pins()) return;
  const Request& request = task.request;
  const auto count = [this](const auto& memory, std::size_t bytes) {
    if (!memory->CountCopied(bytes)) return;
    pinner_.Post([this, memory] {
      try {
        memory->Pin(*backend_);
      } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stays pageable
      }
    });
  };
  if (pool_ != nullptr && pool_->Holds(task.reservation.host_memory())) {
    request.file_info ? count(pool_, task.pixel_bytes()) : pool_->Pin(*backend_);
  }
  const std::shared_ptr<PinnedMemory>& region = request.shared.region;
  if (task.route.input == Place::kRegion || task.route.output == Place::kRegion) {
    return region->Pin(*backend_);
  }
  // Pinning commits every page, so the pool's size says how large a region the host can bear.
  const codecs::DeviceCodec* encoder = task.route.encoder.codec;
  if (encoder != nullptr && encoder->WritesInRoom() && region != nullptr && pool_ != nullptr &&
      region->bytes().size() <= 2 * pool_->bytes().size()) {
    count(region, 2 * request.length);
  }
}

// Several tasks are one batch, and one task may be several. The failures are by task.
BatchOutcome Engine::Filter(Lane& lane, std::span<const TaskPtr> tasks, Workers::Shift& shift) {
  BatchOutcome all;
  std::vector<Work> batch;
  std::vector<std::size_t> owners;
  const auto run = [&] {
    BatchOutcome one = lane.Run(batch, batcher_.empty() ? Backlog::kNone : Backlog::kSome);
    if (all.implementations.empty()) all.implementations = std::move(one.implementations);
    all.spans.insert(all.spans.end(), one.spans.begin(), one.spans.end());
    for (auto& [index, failure] : one.failures)
      all.failures.emplace(owners[index], std::move(failure));
    batch.clear();
    owners.clear();
  };
  bool several = false;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    const ImageTask& task = *tasks[index];
    PinMemoryOf(task);
    for (const Plane& plane : task.planes) {
      if (plane.starts_batch && &plane != &task.planes.front()) {
        several = true;
        run();
        shift.OnProgress();
        if (!all.failures.empty() || task.cancelled()) break;
      }
      batch.push_back({plane.plan.get(), plane.input, plane.output, plane.scratch,
                       [&task] { return task.cancelled(); }, [&shift] { shift.OnProgress(); }});
      owners.push_back(index);
    }
  }
  if (!batch.empty()) run();
  if (several) AddUpSpans(all.spans);
  return all;
}

void Engine::Run(int number, std::unique_ptr<Lane>& lane, std::span<const TaskPtr> tasks,
                 Workers::Shift& shift) {
  const nvtx3::scoped_range range("batch");
  Clock::time_point start = Clock::now();
  BatchOutcome outcome;
  Status status;
  try {
    if (lane == nullptr) lane = backend_->MakeLane();
    outcome = Filter(*lane, tasks, shift);
  } catch (const std::exception&) {
    status = CurrentExceptionStatus();
    // Another process may have taken the GPU's memory. Then only an image that no longer fits by
    // itself is to fail.
    if (status.reason == Reason::kOutOfMemory && tasks.size() > 1) {
      for (const TaskPtr& task : tasks) Run(number, lane, {&task, 1}, shift);
      return;
    }
    spdlog::log(status.reason == Reason::kBadOption ? spdlog::level::debug : spdlog::level::err,
                "a batch of {} failed on lane {}: {}", tasks.size(), number, status.message);
  }
  // Preparing the batch is no work for the copy engine or the GPU, so it counts as queueing.
  if (!outcome.spans.empty()) start = std::max(start, outcome.spans.front().start);
  for (Span& span : outcome.spans) span.lane = number;
  for (const TaskPtr& task : tasks) {
    task->EndStage(Stage::kQueue, start);
    Report& report = task->result.report;
    report.status = status;
    report.implementations = outcome.implementations;
    report.batch_size = static_cast<int>(tasks.size());
    report.spans.insert(report.spans.end(), outcome.spans.begin(), outcome.spans.end());
    task->stage_start = Clock::now();
    if (task->next == nullptr || task->next->planes.empty()) task->reservation.lane = {};
    task->progress = Progress::kFiltered;
  }
  for (const auto& [index, failure] : outcome.failures)
    tasks[index]->result.report.status = failure;
}

}  // namespace sluice::server
