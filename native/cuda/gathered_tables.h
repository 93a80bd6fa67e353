#pragma once

#include <span>
#include <vector>

#include "kernels/cuda/runtime/workspace.h"

namespace sluice::native {

// Sends many tables in few copies. Images of many sizes have several tables each, and a call to the
// driver takes longer than working one out. For one thread.
class GatheredTables final : public cuda::TableStore {
 public:
  // Borrows all three, as a Workspace does.
  GatheredTables(cudaStream_t stream, cuda::Allocator& allocator,
                 const cuda::DeviceAttributes& device)
      : memory_(stream, allocator, device) {}

  [[nodiscard]] std::byte* Add(std::span<const std::byte> table) override;
  [[nodiscard]] cudaStream_t stream() const override { return memory_.stream(); }
  // Queues the copy of those that wait.
  void Flush();

 private:
  cuda::Workspace memory_;
  std::span<std::byte> block_;      // On the device.
  std::vector<std::byte> waiting_;  // For its start.
  std::size_t next_block_bytes_ = std::size_t{16} << 10;
};

}  // namespace sluice::native
