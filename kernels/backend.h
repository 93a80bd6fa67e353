#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/plan/plan.h"
#include "sluice/image.h"
#include "sluice/report.h"
#include "sluice/status.h"

// What the pipeline knows of a processor. The CUDA and the CPU side give the same results.
namespace sluice {

// One image of a batch. No output or scratch area overlaps anything else in the batch.
struct Work {
  const Plan* plan = nullptr;
  ConstImageView input;
  ImageView output;
  std::byte* scratch = nullptr;  // Backend::ScratchBytes of it, aligned to a float.
  // Pixels are in host memory unless these say so. On the device they are aligned to 512 bytes.
  bool input_on_device = false;
  bool output_on_device = false;
  bool last_in_line = false;  // No other image waits for a lane, so none will overlap its end.
  // Thread-safe. Once it is true, the output may be left unfinished.
  std::function<bool()> abandoned = [] { return false; };
};

struct BatchOutcome {
  std::vector<std::string> implementations;  // One for each step.
  std::vector<Span> spans;
  std::map<std::size_t, Status> failures;  // By place in the batch. Their outputs mean nothing.
};

// Runs one batch at a time. The lanes of a back end run side by side, each on a thread of its own.
class Lane {
 public:
  virtual ~Lane() = default;

  // Returns when every output is written. The batch is not empty, and its plans have passed
  // Backend::Check and batch with each other. After a throw, the lane no longer touches the images.
  virtual BatchOutcome Run(std::span<const Work> batch) = 0;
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

  // Host memory that an image needs besides its input and output.
  [[nodiscard]] virtual std::size_t ScratchBytes(const Plan& plan, const Shape& input) const = 0;

  [[nodiscard]] virtual bool pins() const { return false; }
  // Lets the back end copy this host memory at full speed while the result lives. Slow.
  [[nodiscard]] virtual std::shared_ptr<void> Pin(std::span<std::byte> /*memory*/) const {
    return nullptr;
  }

  [[nodiscard]] virtual std::unique_ptr<Lane> MakeLane() = 0;

  // Not ok once nothing but a new process can use the processor. Quick.
  [[nodiscard]] virtual Status Health() const { return {}; }
};

class Cores;
std::unique_ptr<Backend> MakeCpuBackend(std::shared_ptr<Cores> cores);

struct CudaOptions {
  int device = 0;
  // A lone image of twice this size or more overlaps its own copies, in bands.
  std::size_t band_bytes = std::size_t{4} << 20;
};

// Both throw kDeviceFault, with the cause, where there is no usable GPU.
int CountCudaDevices();
std::unique_ptr<Backend> MakeCudaBackend(const CudaOptions& options = {});

}  // namespace sluice
