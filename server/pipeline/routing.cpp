#include "server/pipeline/routing.h"

#include <algorithm>
#include <tuple>

#include "common/base/fields.h"
#include "server/pipeline/memory/needs.h"

namespace sluice::server {
namespace {

constexpr std::size_t kLargeTasksOfFlood = 8;

// While the GPU's decoders are busy, some cores decode beside them. Most stay free to
// move files, without which the GPU would stand still.
void ChooseCodecs(const DeviceCodecStation& device, const CpuCodecs& cpu, ImageTask& task) {
  Route& route = task.route;
  const bool small = Batcher::IsSmall(task);
  if (!task.request.file_info && task.request.encoding.format == Format::kRaw) {
    if (!small) route.among_large = device.raw().Add();
    return;
  }
  if (!task.request.volumes.empty()) return;  // A device codec takes a plane for a page.
  // A flood of raw pixels fills the link, and a codec's own copies may then wait for seconds. A
  // lane's copies take turns with it.
  if (device.raw().value() >= kLargeTasksOfFlood) return;
  // A small image would wait for the batches of large ones, and is coded sooner by the CPU.
  if (small && device.large().value() >= kLargeTasksOfFlood) return;
  route.encoder = device.EncoderFor(task);
  const DeviceCoding decoder = task.inherits_input ? DeviceCoding() : device.DecoderFor(task);
  if (!small && (decoder.codec != nullptr || route.encoder.codec != nullptr)) {
    route.among_large = device.large().Add();
  }
  if (decoder.codec == nullptr) return;
  const std::size_t most_on_cpu = std::min(cpu.threads(), DivideUp(cpu.cores().count(), 4));
  if (device.IsBusy() && cpu.overflow().value() < most_on_cpu) {
    route.decoder_load = cpu.overflow().Add();
  } else {
    route.decoder = decoder;
    route.decoder_load = device.decoding().Add(task.request.length);
  }
}

enum class Codecs { kAny, kOfCpu };

// Gives the task its codecs on that engine, the places of its pixels, and its batches. `inherited`
// is where the input of the result before it lies.
void RouteTo(Engine& engine, const CpuCodecs& cpu, Codecs codecs, Place inherited,
             ImageTask& task) {
  const Request& request = task.request;
  Route& route = task.route;
  route = {.engine = &engine, .engine_load = engine.load().Add(task.pixel_bytes())};
  if (engine.codecs() != nullptr && codecs == Codecs::kAny)
    ChooseCodecs(*engine.codecs(), cpu, task);
  if (task.inherits_input) route.input = inherited;
  if (route.decoder.codec != nullptr) route.input = Place::kDevice;
  if (!request.file_info && request.shared.input != nullptr) route.input = Place::kRegion;
  if (route.encoder.codec != nullptr) route.output = Place::kDevice;
  if (request.encoding.format == Format::kRaw &&
      task.planes.front().output.shape.bytes() <= request.shared.result_buffer.size()) {
    route.output = Place::kRegion;
  }
  const auto space = [](Place place) {
    return place == Place::kDevice ? MemorySpace::kDevice : MemorySpace::kHost;
  };
  for (Plane& plane : task.planes) {
    plane.input.space = space(route.input);
    plane.output.space = space(route.output);
    plane.working = engine.backend().MemoryFor({plane.plan.get(), plane.input, plane.output});
  }
  DivideIntoBatches(task.planes);
}

// Waiting cannot help an image that is too large for the GPU, and neither can sending it again.
void FitToDevice(Pipeline& pipeline, Place inherited, ImageTask& task) {
  const DeviceBudgets* device = task.route.engine->budgets();
  if (device == nullptr) return;
  const std::size_t bytes =
      NeedsOf(task, pipeline.budgets().stream_quota_bytes(), task.next.get()).lane.value_or(0);
  const std::size_t limit = device->lanes->capacity();
  if (bytes <= limit) return;
  const std::string excess = DescribeExcess("on the GPU, filtering this image takes",
                                            static_cast<double>(bytes), limit, "--lane-mib");
  Engine* cpu = pipeline.engines().OnHost(*task.request.chain);
  if (cpu == nullptr) {
    throw Error(Reason::kTooLarge, excess, fields::kImplementation,
                {{fields::kImplementation, {"auto"}}});
  }
  std::vector<std::string>& warnings = task.result.report.warnings;
  const std::string warning = "it was filtered on the CPU: " + excess;
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
  if (inherited == Place::kDevice) task.inherits_input = false;
  RouteTo(*cpu, pipeline.cpu_codecs(), Codecs::kOfCpu, inherited, task);
}

}  // namespace

bool RouteResults(Pipeline& pipeline, ImageTask& first) {
  Engine& engine = pipeline.engines().LeastLoaded(*first.request.chain);
  const HostBudgets& host = pipeline.budgets();
  Place inherited = Place::kHost;
  for (ImageTask* task = &first; task != nullptr && !task->failed(); task = task->next.get()) {
    const auto needed = [&] { return NeedsOf(first, host.stream_quota_bytes(), task->next.get()); };
    try {
      RouteTo(engine, pipeline.cpu_codecs(), Codecs::kAny, inherited, *task);
      // Together they may take no more of the device than one image may.
      if (task != &first && engine.budgets() != nullptr &&
          needed().device.value_or(0) > engine.budgets()->pixels->capacity() / 2) {
        RouteTo(engine, pipeline.cpu_codecs(), Codecs::kOfCpu, inherited, *task);
      }
      FitToDevice(pipeline, inherited, *task);
      std::ignore = host.ForPixels(needed().wherever);
    } catch (const Error& error) {
      task->result.report.status = error.status();
      return false;
    }
    inherited = task->route.input;
  }
  return true;
}

}  // namespace sluice::server
