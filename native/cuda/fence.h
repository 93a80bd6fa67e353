#pragma once

#include <memory>
#include <optional>

#include "kernels/cuda/runtime/runtime.h"

namespace sluice::native {

// The point that a caller's stream has reached. Any thread may use it, whatever its current GPU.
class Fence {
 public:
  // Unset while the stream captures a graph, as nothing runs then.
  static std::optional<Fence> After(int device, cudaStream_t stream);

  [[nodiscard]] bool Done() const;
  void Wait() const;
  void MakeWait(cudaStream_t stream) const;

 private:
  explicit Fence(int device);

  int device_;
  std::shared_ptr<cuda::Event> event_;
};

}  // namespace sluice::native
