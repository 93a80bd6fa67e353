#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "common/plan/plan.h"
#include "server/pipeline/budget.h"
#include "server/pipeline/region.h"
#include "server/pipeline/tally.h"
#include "sluice/report.h"

namespace sluice::server {

class Engine;
struct Job;
using JobPtr = std::shared_ptr<Job>;

// Who waits for a job. Where it no longer exists, the job is dropped at its next stage.
class Recipient {
 public:
  virtual ~Recipient() = default;

  // Called on any thread. `job` has its report and result. Must not block.
  virtual void OnResult(JobPtr job) = 0;
};

// Where a job can go. A JPEG that is vetted is decoded on the device; what the device cannot decode
// or encode goes to the CPU's station instead.
enum class Station { kVet, kDeviceDecode, kDecode, kFilter, kDeviceEncode, kEncode, kDeliver };

// Takes a job from a worker to its next station, or to its recipient if it has failed.
using Forward = std::function<void(JobPtr)>;

enum class Place { kHost, kRegion, kDevice };

// One side of a job.
struct Pixels {
  std::byte* data = nullptr;
  Shape shape;
  Place place = Place::kHost;
  std::unique_ptr<std::byte[]> spilled;

  [[nodiscard]] ImageView view() const {
    return {data, shape, 0, place == Place::kDevice ? MemorySpace::kDevice : MemorySpace::kHost};
  }

  // For pixels that the device's codec could not take after all. Does not copy them. The job keeps
  // its device memory, so that budget bounds this too.
  void SpillToHost() {
    spilled = std::make_unique_for_overwrite<std::byte[]>(shape.bytes());
    data = spilled.get();
    place = Place::kHost;
  }
};

// The change of an image that is at most resized. `metadata` is that of the input.
inline ImageChange PureScaling(const Shape& from, const Shape& to,
                               const codecs::Metadata& metadata) {
  return {.from = from,
          .to = to,
          .layout = metadata.LayoutOf(from),
          .coordinates = {{1.0 * from.width / to.width}, {1.0 * from.height / to.height}},
          .values = {.levels = std::nullopt, .copied = false}};
}

// One page of a TIFF that has several. They are all in host memory at once.
struct StackPage {
  std::shared_ptr<const Plan> plan;
  ImageView input;
  ImageView output;
  codecs::Metadata metadata;
};

// One image on its way through the server. One thread has it at a time. Ending it frees all that
// it holds, at whatever stage.
struct Job {
  std::weak_ptr<Recipient> recipient;
  std::uint64_t stream = 0;
  std::uint64_t sent_bytes = 0;
  Report report;
  Station next = Station::kFilter;
  Tally::Mark at;  // Counts it at its station.
  Clock::time_point stage_start = Clock::now();
  Lease quota;
  SharedParts shared;

  // Unless it came as raw pixels. The bytes go when they are decoded.
  Lease file;
  std::span<const std::byte> file_bytes;
  std::optional<codecs::FileInfo> file_info;
  codecs::Decoded decoded;
  Lease metadata;

  std::shared_ptr<const Plan> plan;
  Engine* engine = nullptr;
  Lease engine_load;
  codecs::EncodeOptions encoding;

  // Held until the result is sent, which also bounds the encoded results that wait.
  Lease host_memory;
  Region* pool = nullptr;  // Where that is from the pool.
  Lease device_memory;
  Pixels input;
  Pixels output;
  std::byte* scratch = nullptr;
  // Empty unless the file has several pages. Then `plan`, `input` and `output` are the first's.
  std::vector<StackPage> stack;
  std::size_t further_pixel_bytes = 0;

  codecs::Encoded encoded;
  std::span<const std::byte> result;  // In `encoded`, `output` or the shared room.
  bool result_in_room = false;

  [[nodiscard]] std::size_t pixel_bytes() const {
    return input.shape.bytes() + output.shape.bytes() + further_pixel_bytes;
  }

  // Books the time since the last stage ended.
  void EndStage(Stage stage, Clock::time_point end = Clock::now(), std::optional<int> device = {}) {
    report.spans.push_back(
        {.stage = stage, .start = stage_start, .duration = end - stage_start, .device = device});
    stage_start = end;
  }
};

}  // namespace sluice::server
