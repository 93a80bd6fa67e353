#pragma once

#include <vector>

#include "kernels/cpu/dispatch.h"
#include "kernels/cpu/schedule.h"
#include "kernels/work.h"

namespace sluice::cpu {

// Runs one sweep over one image. It borrows all that it is given.
class SweepRunner {
 public:
  SweepRunner(const Work& work, const Schedule& schedule, const Sweep& sweep,
              PreparedTaps& prepared, Checkpoint& checkpoint);

  // Writes one tile of the sweep's last pass, unless the work is cancelled. It calls `pause` now
  // and then. Thread-safe.
  void Run(const Rect& tile, const std::function<void()>& pause) const;

  // About what a thread allocates for that, at most.
  static std::size_t Bytes(const Schedule& schedule, const Sweep& sweep);

 private:
  void Write(const Rect& tile, Checkpoint& checkpoint) const;
  template <class Byte>
  [[nodiscard]] Part<Byte> Seen(const Part<Byte>& whole, const Rect& tile) const;
  [[nodiscard]] Target Stored(Value value) const;

  const Work& work_;
  const Schedule& schedule_;
  const Sweep& sweep_;
  std::vector<TileWriter> writers_;
};

}  // namespace sluice::cpu
