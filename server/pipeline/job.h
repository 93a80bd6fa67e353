#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "common/plan.h"
#include "kernels/backend.h"
#include "server/pipeline/budget.h"
#include "server/pipeline/region.h"
#include "sluice/report.h"

namespace sluice::server {

class Engine;
struct Job;
using JobPtr = std::shared_ptr<Job>;

// Who waits for a job. Where it no longer exists, the job is dropped at its next stage.
class Recipient {
 public:
  virtual ~Recipient() = default;

  // Called on a thread of the pipeline. `job` has its report and result. Must not block.
  virtual void OnResult(JobPtr job) = 0;
};

// One image on its way through the server. One thread has it at a time. Ending it frees all that
// it holds, at whatever stage.
struct Job {
  std::weak_ptr<Recipient> recipient;
  Report report;
  Clock::time_point stage_start = Clock::now();
  Lease quota;
  SharedParts shared;

  // Unless it came as raw pixels. The bytes go when they are decoded.
  Lease file;
  std::size_t file_bytes = 0;
  std::optional<codecs::FileInfo> file_info;
  codecs::Metadata metadata;

  std::shared_ptr<const Plan> plan;
  Engine* engine = nullptr;
  codecs::EncodeOptions encoding;

  // Held until the result is sent, which also bounds the encoded results that wait.
  Lease memory;
  ImageView input;
  ImageView output;
  std::byte* scratch = nullptr;

  std::vector<std::uint8_t> encoded;
  std::span<const std::byte> result;  // In `encoded`, `output` or the shared room.
  bool result_in_room = false;

  // Whether the lane reads the input from, and writes the output to, the shared region.
  [[nodiscard]] bool reads_region() const { return shared.input != nullptr && !file_info; }
  [[nodiscard]] bool writes_region() const {
    return encoding.format == Format::kRaw && output.shape.bytes() <= shared.room.size();
  }

  // Books the time since the last stage ended.
  void EndStage(Stage stage) {
    const Clock::time_point now = Clock::now();
    report.spans.push_back({.stage = stage, .start = stage_start, .duration = now - stage_start});
    stage_start = now;
  }
};

}  // namespace sluice::server
