#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "codecs/device_codec.h"
#include "codecs/planning/volumes.h"
#include "common/blocks/block.h"
#include "common/filters/chain.h"
#include "kernels/backend.h"
#include "server/pipeline/gauge.h"
#include "server/pipeline/memory/reservation.h"
#include "server/pipeline/memory/shared_places.h"
#include "sluice/report.h"

namespace sluice::server {

class Engine;
struct ImageTask;
using TaskPtr = std::unique_ptr<ImageTask>;

// Who waits for a task. Once it no longer exists, the task is cancelled. Both are called on any
// thread, and must not block.
class Recipient {
 public:
  virtual ~Recipient() = default;

  virtual void OnResult(TaskPtr task) = 0;
  // Memory ran out where not even a failure could be reported, so a result will never come. The
  // stream should end. This may come from within the end of another task of the same stream, whose
  // memory lets a waiting image go on, so it must not take a lock under which tasks end.
  virtual void OnLost() noexcept = 0;
};

// What a client asked for.
struct Request {
  std::uint64_t stream = 0;
  int index = 0;             // Which of the image's results it is. 0 is the recipe's own.
  std::uint64_t length = 0;  // Of the file or the raw pixels, as they are sent.
  SharedParts shared;
  std::shared_ptr<const Chain> chain;
  std::size_t own_chain_bytes = 0;  // Of a chain that is this image's alone.
  codecs::EncodeOptions encoding;
  std::optional<codecs::FileInfo> file_info;  // Unset for raw pixels.
  std::span<const std::byte> file;            // Until it is decoded.
  std::vector<codecs::Volume> volumes;        // One for each plane, where those are volumes.
  bool block = false;                         // Its plan is its own.

  [[nodiscard]] const FormatInfo& format() const {
    return file_info ? *file_info->format : InfoOf(Format::kRaw);
  }
};

// Where pixels lie: in the server's memory, in the client's shared region, or on the engine's GPU.
enum class Place { kHost, kRegion, kDevice };

// How a GPU decodes a task's file, or encodes its result.
struct DeviceCoding {
  const codecs::DeviceCodec* codec = nullptr;  // Null: the CPU does, if that is needed.
  std::size_t scratch_bytes = 0;
};

// Where a task's work is done.
struct Route {
  Engine* engine = nullptr;
  Gauge::Share engine_load;
  DeviceCoding decoder;
  Gauge::Share decoder_load;  // Until it is decoded.
  DeviceCoding encoder;
  Gauge::Share among_large;  // In DeviceCodecStation::large or raw.
  Place input = Place::kHost;
  Place output = Place::kHost;
};

// What one plan filters: raw pixels, a page of a file, or a volume of several pages.
struct Plane {
  std::shared_ptr<const Plan> plan;
  ImageView input;
  ImageView output;
  WorkingMemory working;
  std::byte* scratch = nullptr;
  bool starts_batch = true;   // Otherwise a lane runs it together with the plane before.
  codecs::Metadata metadata;  // Of a volume, its first slice's.
};

struct TaskResult {
  Report report;
  codecs::Warnings decoding_warnings;
  codecs::Encoded encoded;
  std::span<const std::byte> bytes;  // In `encoded`, the plane's output or the client's buffer.
  bool in_shared_buffer = false;
};

// What a task has behind it. Raw pixels come decoded, and leave once they are filtered.
enum class Progress { kReceived, kDecoded, kFiltered, kEncoded };

// A group of threads with a queue, or the way out.
enum class Station { kDeviceDecode, kDecode, kFilter, kDeviceEncode, kEncode, kDeliver };

// One result of a file or a raw image, on its way through the server. Ending it frees all that it
// holds, at whatever station, and tells a recipient that still waits for it.
struct ImageTask {
  ImageTask() = default;
  ImageTask(const ImageTask&) = delete;
  ImageTask& operator=(const ImageTask&) = delete;
  ~ImageTask();

  [[nodiscard]] bool failed() const { return !result.report.status.ok(); }
  [[nodiscard]] bool cancelled() const { return recipient.expired(); }
  // Whether the next result filters the same pixels, and so may read any of them.
  [[nodiscard]] bool shares_input() const { return next != nullptr && next->inherits_input; }
  // Of the inputs and outputs of all its planes.
  [[nodiscard]] std::size_t pixel_bytes() const;

  // Books the time since the last stage ended.
  void EndStage(Stage stage, Clock::time_point end = Clock::now(), std::optional<int> device = {});
  // Frees the file, unless a later result has yet to decode it.
  void EndDecoding();

  std::weak_ptr<Recipient> recipient;  // Until it is delivered.
  Request request;
  Route route;
  Reservation reservation;
  std::vector<Plane> planes;             // At least one, once it is planned.
  std::vector<codecs::Metadata> slices;  // For each page of a file of volumes, once it is decoded.
  double batch_share = 0;  // Of its planes together, once it waits for a lane: see Backend.
  TaskResult result;
  Progress progress = Progress::kReceived;
  Gauge::Share at_station;
  Clock::time_point stage_start = Clock::now();

  // The image's next result. It sets out once this one is filtered or has failed, so the two take
  // turns with one scratch and one loan of a lane's memory.
  TaskPtr next;
  bool inherits_input = false;  // It filters the pixels of the result before it, and decodes none.
  bool follows = false;         // It has set out after another result of its image.
};

// Workers record what they have done, or decline by leaving the route. Only this says where a task
// goes then.
Station NextStation(const ImageTask& task);

// Takes a task from a worker to its next station.
using Forward = std::function<void(TaskPtr)>;

// The filtered planes as an encoder takes them.
std::vector<codecs::ResultPage> ResultPages(const ImageTask& task);

}  // namespace sluice::server
