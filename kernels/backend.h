#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/work.h"
#include "sluice/report.h"
#include "sluice/status.h"

// What the pipeline knows of a processor. The CUDA and the CPU side give the same results.
namespace sluice {

struct BatchOutcome {
  std::vector<std::string> implementations;  // One for each step.
  std::vector<Span> spans;
  std::map<std::size_t, Status> failures;  // By place in the batch. Their outputs mean nothing.
};

// Whether other batches wait for a lane. If none does, no later batch will overlap this one's end.
enum class Backlog { kSome, kNone };

// Runs one batch at a time. The lanes of a back end run side by side, each on a thread of its own.
class Lane {
 public:
  virtual ~Lane() = default;

  // Returns when every output is written. The batch is not empty, and its plans have passed
  // Backend::Check. After a throw, the lane no longer touches the images.
  virtual BatchOutcome Run(std::span<const Work> batch, Backlog backlog) = 0;
};

// What filtering one image takes besides the memory that its views point to.
struct WorkingMemory {
  std::size_t scratch_bytes = 0;  // On the host. The caller provides it, as Work::scratch.
  std::size_t device_bytes = 0;   // The lane allocates it.
};

// Thread-safe. It must outlive its lanes.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string device() const = 0;
  // What a plan may name, `auto` included. It may also offer variants that it does not list.
  [[nodiscard]] virtual std::vector<std::string> implementations() const = 0;
  [[nodiscard]] virtual bool Offers(const std::string& implementation) const = 0;
  [[nodiscard]] virtual int preferred_lanes() const = 0;

  // Throws kBadOption where the plan names an implementation on offer that cannot run a step of it.
  virtual void Check(const Plan& plan) const = 0;

  // It reads the plan, and the shapes and spaces of the views. They need not have pixels yet.
  [[nodiscard]] virtual WorkingMemory MemoryFor(const Work& work) const = 0;

  // The part of a batch that this image's arithmetic fills. The images of a batch wait for each
  // other, so a full batch is still brief, and an image of more than 1 runs alone.
  [[nodiscard]] virtual double BatchShare(const Work& /*work*/) const { return 0; }

  [[nodiscard]] virtual bool pins() const { return false; }
  // Lets the back end copy this host memory at full speed while the result lives. Slow.
  [[nodiscard]] virtual std::shared_ptr<void> Pin(std::span<std::byte> /*memory*/) const {
    return nullptr;
  }

  [[nodiscard]] virtual std::unique_ptr<Lane> MakeLane() = 0;

  // Not ok once nothing but a new process can use the processor. Quick.
  [[nodiscard]] virtual Status Health() const { return {}; }
};

// Finds the images in a GPU's memory that a library has not wholly written: see Mark. They have no
// padding, and start at a multiple of 16 bytes. For one thread.
class DeviceMarker {
 public:
  virtual ~DeviceMarker() = default;

  // Returns when each image holds nothing but the mark.
  virtual void Fill(std::span<const ImageView> images) = 0;
  // For each image, whether any of the mark is left in it.
  [[nodiscard]] virtual std::vector<bool> FindUnwritten(std::span<const ImageView> images) = 0;
};

// The memory of one GPU. Thread-safe.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  // The GPU's index.
  [[nodiscard]] virtual int device() const = 0;
  [[nodiscard]] virtual std::size_t FreeBytes() const = 0;
  // Slow, so allocate once and divide it.
  [[nodiscard]] virtual std::shared_ptr<std::byte[]> Allocate(std::size_t bytes) = 0;
  // Returns when the pixels, which have no padding, are in `host`.
  virtual void Download(ConstImageView pixels, std::byte* host) = 0;
  [[nodiscard]] virtual std::unique_ptr<DeviceMarker> MakeMarker() = 0;
};

}  // namespace sluice
