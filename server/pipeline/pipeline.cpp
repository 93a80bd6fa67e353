#include "server/pipeline/pipeline.h"

#include <algorithm>
#include <utility>

#include "codecs/planning/habit_warnings.h"
#include "codecs/planning/profiles.h"
#include "codecs/planning/results.h"
#include "common/plan/sized_plan.h"
#include "server/pipeline/several_results.h"

namespace sluice::server {
namespace {

constexpr std::size_t kUncountedMetadataBytes = 8192;

// About what one core filters in the second that a GPU takes to open.
constexpr double kHeadStartOfCore = 2e10;

// Two, so that one slow header does not stop all others, and more where there are cores to spare.
int HelperThreads(const Cores& cores, int most) { return std::clamp(cores.count() / 2, 2, most); }

void WarnOfChain(ImageTask& task) {
  codecs::Warnings& warnings = task.result.report.warnings;
  const Plane& first = task.planes.front();
  codecs::WarnOfHabits(*task.request.chain, *first.plan, first.input, warnings);
  for (const Plane& plane : task.planes) {
    for (const std::string& warning : plane.plan->warnings) codecs::WarnOnce(warnings, warning);
  }
}

// Gives each decoded plane the plan for its own profile.
void ApplyProfiles(ImageTask& task) {
  if (task.request.block) return;
  const Plane* previous = &task.planes.front();
  for (Plane& plane : task.planes) {
    codecs::ApplyProfile(*task.request.chain, plane.plan, plane.metadata,
                         task.result.report.warnings);
    plane.starts_batch = plane.starts_batch || !plane.plan->BatchesWith(*previous->plan);
    previous = &plane;
  }
}

void Conclude(ImageTask& task) {
  TaskResult& result = task.result;
  const ImageView& pixels = task.planes.front().output;
  const bool raw = task.request.encoding.format == Format::kRaw;
  result.report.shape = raw ? pixels.shape : result.encoded.shape;
  const Plane& plane = task.planes.front();
  codecs::PageChange change{SizedPlan(*plane.plan, plane.input.shape).Change()};
  if (result.encoded.turned) change.TurnUpright(plane.metadata.orientation);
  result.report.placement = codecs::PlacementOf(change);
  result.bytes = raw ? std::span(pixels.data, pixels.shape.bytes()) : result.encoded.file();
  const std::span<std::byte> buffer = task.request.shared.result_buffer;
  if (result.bytes.size() > buffer.size()) return;
  if (result.bytes.data() != buffer.data()) std::ranges::copy(result.bytes, buffer.begin());
  result.bytes = buffer.first(result.bytes.size());
  result.in_shared_buffer = true;
}

void Deliver(TaskPtr task) {
  task->route.engine_load.reset();
  task->route.among_large.reset();
  const auto recipient = task->recipient.lock();
  if (recipient == nullptr) return;
  std::vector<std::string>& all = task->result.report.warnings;
  for (const auto* more : {&task->result.decoding_warnings, &task->result.encoded.warnings}) {
    all.insert(all.end(), more->begin(), more->end());
  }
  if (!task->failed()) Conclude(*task);
  task->recipient.reset();
  try {
    recipient->OnResult(std::move(task));
  } catch (const std::exception&) {
    recipient->OnLost();
  }
}

}  // namespace

Pipeline::Pipeline(Processors processors, std::shared_ptr<Cores> cores,
                   const PipelineConfig& config, LateProcessors late)
    : limits_(config.limits),
      copies_shared_files_(config.copy_shared_files),
      budgets_(config.file_bytes, config.pool_bytes, config.large_bytes),
      references_(config.reference_bytes, config.limits),
      intake_threads_(HelperThreads(*cores, 16)),
      recipe_threads_(HelperThreads(*cores, 4)),
      codecs_(std::move(cores), config.codec_threads, std::bind_front(&Pipeline::Submit, this)),
      engines_(std::move(processors), std::move(late), kHeadStartOfCore * codecs_.cores().count(),
               [this, config](Processor processor) {
                 return std::make_unique<Engine>(
                     std::move(processor), config.engine, std::bind_front(&Pipeline::Submit, this),
                     config.pin_pool ? budgets_.pool_memory.get() : nullptr);
               }) {}

void Pipeline::Stop() {
  recipe_threads_.Stop();
  intake_threads_.Stop();
  codecs_.Stop();
  engines_.Stop();
}

ServerInfo Pipeline::Describe() const {
  const std::vector<Engine*>& engines = engines_.all();
  const Backend& first = engines.front()->backend();
  ServerInfo info{.version = Version(),
                  .backend = first.name(),
                  .backend_reason = engines_.reason(),
                  .implementations = engines_.Implementations(),
                  .codec_threads = codecs_.threads(),
                  .limits = limits_.Describe()};
  std::vector<const Budget*> of_codecs;
  std::vector<const Budget*> lanes;
  std::size_t lanes_overdrawn = 0;
  for (const Engine* engine : engines) {
    if (engine->backend().name() != first.name()) continue;
    info.devices.push_back(engine->backend().device());
    info.lanes += engine->lanes();
    if (const DeviceBudgets* device = engine->budgets()) {
      of_codecs.insert(of_codecs.end(), {device->pixels.get(), device->scratch.get()});
      lanes.push_back(device->lanes.get());
      lanes_overdrawn += device->lane_overdraft->lent();
    }
  }

  info.limits.push_back(
      {"max_file_bytes", std::min(budgets_.files->capacity(), limits_.image_bytes)});
  std::size_t waiting = 0;
  const auto add = [&](const char* name, const std::vector<const Budget*>& budgets,
                       std::size_t more = 0) {
    info.limits.push_back({name, 0});
    info.usage.push_back({name, more});
    for (const Budget* budget : budgets) {
      info.limits.back().value += budget->capacity();
      info.usage.back().value += budget->lent();
      waiting += budget->waiting();
    }
  };
  add("file_bytes", {budgets_.files.get()}, budgets_.file_overdraft->lent());
  add("pool_bytes", {budgets_.pool.get()});
  add("large_bytes", {budgets_.large.get()}, budgets_.pixel_overdraft->lent());
  add("extra_bytes", {budgets_.extras.get()});
  add("reference_bytes", {&references_.budget()});
  add("device_bytes", of_codecs);
  add("lane_bytes", lanes, lanes_overdrawn);
  info.limits.push_back({"threads", static_cast<std::uint64_t>(codecs_.cores().count())});
  info.usage.insert(info.usage.end(), {{"waiting_images", waiting},
                                       {"decoding_images", decoding_.value()},
                                       {"filtering_images", filtering_.value()},
                                       {"encoding_images", encoding_.value()},
                                       {"sending_images", sending_.value()}});
  return info;
}

Status Pipeline::Health() const {
  for (const Engine* engine : engines_.all()) {
    if (Status health = engine->backend().Health(); !health.ok()) return health;
  }
  return {};
}

// Metadata is held twice: as it was decoded, and in the result. Where the pixels outweigh it, their
// budget is enough to bound it.
void Pipeline::CountMetadata(ImageTask& task) const {
  std::size_t bytes = 0;
  for (const Plane& plane : task.planes) bytes += 2 * plane.metadata.bytes();
  for (const codecs::Metadata& slice : task.slices) bytes += 2 * slice.bytes();
  if (bytes <= std::max(task.pixel_bytes(), kUncountedMetadataBytes)) return;
  try {
    task.reservation.metadata = budgets_.CountExtra(bytes, "the file's metadata");
  } catch (const std::exception&) {
    task.result = {.report = std::move(task.result.report)};
    task.result.report.status = CurrentExceptionStatus();
    task.planes.clear();
  }
}

void Pipeline::Submit(TaskPtr task) {
  if (task->progress == Progress::kDecoded) PassInputOn(*task);
  if (NextStation(*task) == Station::kFilter) {
    WarnOfChain(*task);
    try {
      ApplyProfiles(*task);
    } catch (const std::exception&) {
      task->result.report.status = CurrentExceptionStatus();
    }
    CountMetadata(*task);
  }
  if (TaskPtr next = ReleaseNext(*task)) Submit(std::move(next));
  const Route& route = task->route;
  const auto counted_in = [&](const Gauge& gauge) {
    task->at_station = gauge.Add();
    return std::move(task);
  };
  switch (NextStation(*task)) {
    case Station::kDeviceDecode:
      return route.engine->codecs()->AddToDecode(counted_in(decoding_));
    case Station::kDecode:
      return codecs_.Add(counted_in(decoding_));
    case Station::kFilter:
      return route.engine->Add(counted_in(filtering_));
    case Station::kDeviceEncode:
      return route.engine->codecs()->AddToEncode(counted_in(encoding_));
    case Station::kEncode:
      return codecs_.Add(counted_in(encoding_));
    case Station::kDeliver:
      return Deliver(counted_in(sending_));
  }
}

}  // namespace sluice::server
