#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "native/cuda/gpu.h"
#include "native/python/bindings.h"
#include "sluice/pipeline.h"

namespace sluice::python {

// Lets Ctrl-C end long work on the host. Python's handlers run on the calling thread, now and then.
class SignalWatch {
 public:
  // On any thread, without the GIL.
  bool Interrupted() {
    if (raised_ || std::this_thread::get_id() != caller_ || SteadyClock::now() < next_)
      return raised_;
    const nb::gil_scoped_acquire gil;
    raised_ = PyErr_CheckSignals() != 0;
    next_ = SteadyClock::now() + kPeriod;
    return raised_;
  }
  void Rethrow() const {
    if (raised_) throw nb::python_error();
  }

 private:
  using SteadyClock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{200};

  std::thread::id caller_ = std::this_thread::get_id();
  SteadyClock::time_point next_ = SteadyClock::now() + kPeriod;
  std::atomic<bool> raised_ = false;
};

// Calls `run` with the RunOptions for arrays on that GPU, or else on the host, and gives its
// warnings.
template <class Run>
std::vector<std::string> RunWithoutGil(std::optional<int> device, std::uintptr_t stream,
                                       const Run& run) {
  if (device) {
    const nb::gil_scoped_release released;
    const native::DeviceScope scope(*device);
    return run(RunOptions{.stream = StreamOf(stream)});
  }
  SignalWatch signals;
  std::vector<std::string> warnings;
  {
    const nb::gil_scoped_release released;
    warnings = run(RunOptions{.cancelled = [&] { return signals.Interrupted(); }});
  }
  signals.Rethrow();
  return warnings;
}

}  // namespace sluice::python
