#include "server/pipeline/memory/needs.h"

#include <algorithm>
#include <utility>

namespace sluice::server {
namespace {

// Each image counts as at least this share of the quota, so tiny or failed ones cannot pile up.
constexpr std::size_t kMaxImagesInStream = 256;

std::size_t BytesOfSide(const ImageTask& task, ImageView Plane::* side) {
  std::size_t bytes = 0;
  for (const Plane& plane : task.planes) bytes += Budget::WholeGrains((plane.*side).shape.bytes());
  return bytes;
}

// Returns the end of what it used, which is BytesOfSide further on.
std::byte* PlaceSide(ImageTask& task, ImageView Plane::* side, std::byte* next) {
  for (Plane& plane : task.planes) {
    ImageView& view = plane.*side;
    view.data = std::exchange(next, next + Budget::WholeGrains(view.shape.bytes()));
  }
  return next;
}

// A task's batches run one after another, so they share their working memory.
std::size_t MostInOneBatch(const ImageTask& task, std::size_t WorkingMemory::* part) {
  std::size_t most = 0;
  std::size_t sum = 0;
  for (const Plane& plane : task.planes) {
    sum = (plane.starts_batch ? 0 : sum) + Budget::WholeGrains(plane.working.*part);
    most = std::max(most, sum);
  }
  return most;
}

// Pages are decoded one by one, and encoded into one file.
std::size_t CodecBytes(const ImageTask& task) {
  std::size_t decoding = 0;
  std::size_t encoding = 0;
  for (const Plane& plane : task.planes) {
    decoding = std::max(decoding, codecs::CodingBytes(task.request.format(), plane.input.shape));
    encoding += codecs::CodingBytes(InfoOf(task.request.encoding.format), plane.output.shape);
  }
  return task.inherits_input ? encoding : std::max(decoding, encoding);
}

void Spill(ImageTask& task, ImageView Plane::* side, std::unique_ptr<std::byte[]>& memory) {
  memory = std::make_unique_for_overwrite<std::byte[]>(BytesOfSide(task, side));
  PlaceSide(task, side, memory.get());
  for (Plane& plane : task.planes) (plane.*side).space = MemorySpace::kHost;
}

}  // namespace

Needs NeedsOf(const ImageTask& first, std::size_t stream_quota_bytes, const ImageTask* end) {
  if (!first.failed() && first.planes.empty()) return {.file = first.request.length};
  std::size_t least_share = 0;
  std::size_t own_chains = 0;
  std::size_t coding = 0;
  std::size_t scratch = 0;
  std::size_t lane = 0;
  std::size_t pixels = 0;
  std::size_t on_host = 0;
  std::size_t on_device = 0;
  const auto add = [&](Place place, std::size_t bytes) {
    pixels += bytes;
    if (place != Place::kRegion) (place == Place::kHost ? on_host : on_device) += bytes;
  };
  for (const ImageTask* task = &first; task != end; task = task->next.get()) {
    least_share += stream_quota_bytes / kMaxImagesInStream;
    if (task->failed()) continue;
    if (!task->inherits_input) add(task->route.input, BytesOfSide(*task, &Plane::input));
    add(task->route.output, BytesOfSide(*task, &Plane::output));
    own_chains += task->request.own_chain_bytes;
    coding += CodecBytes(*task);
    scratch = std::max(scratch, MostInOneBatch(*task, &WorkingMemory::scratch_bytes));
    lane = std::max(lane, MostInOneBatch(*task, &WorkingMemory::device_bytes));
  }
  // A large image also borrows, and never touches, as much as its codecs will allocate themselves.
  // For the images in the pool, the pool's size bounds that.
  const auto with_codecs = [&](std::size_t bytes) {
    return bytes <= stream_quota_bytes ? bytes : bytes + coding;
  };
  const auto if_any = [](std::size_t bytes) {
    return bytes > 0 ? std::optional(bytes) : std::nullopt;
  };
  return {.quota = std::clamp(pixels + scratch + own_chains, least_share, stream_quota_bytes),
          .host = if_any(with_codecs(on_host + scratch)),
          .device = if_any(on_device),
          .lane = if_any(lane),
          .wherever = with_codecs(pixels + scratch)};
}

void AssignBuffers(ImageTask& first) {
  std::byte* host = first.reservation.host.memory.get();
  std::byte* device = first.reservation.device.memory.get();
  for (ImageTask* task = &first; task != nullptr; task = task->next.get()) {
    const auto assign = [&](ImageView Plane::* side, Place place, std::byte* shared) {
      std::byte*& next = place == Place::kHost ? host : (place == Place::kDevice ? device : shared);
      next = PlaceSide(*task, side, next);
    };
    if (!task->inherits_input) assign(&Plane::input, task->route.input, task->request.shared.input);
    assign(&Plane::output, task->route.output, task->request.shared.result_buffer.data());
  }
  for (ImageTask* task = &first; task != nullptr; task = task->next.get()) {
    std::byte* next = host;
    for (Plane& plane : task->planes) {
      if (plane.starts_batch) next = host;
      plane.scratch = std::exchange(next, next + Budget::WholeGrains(plane.working.scratch_bytes));
    }
  }
}

void SpillInputToHost(ImageTask& task) {
  Spill(task, &Plane::input, task.reservation.spilled_input);
  task.route.input = Place::kHost;
}

void SpillOutputToHost(ImageTask& task) {
  Spill(task, &Plane::output, task.reservation.spilled_output);
  task.route.output = Place::kHost;
}

}  // namespace sluice::server
