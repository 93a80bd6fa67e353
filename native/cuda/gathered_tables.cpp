#include "native/cuda/gathered_tables.h"

#include <algorithm>

#include "common/base/arithmetic.h"

namespace sluice::native {

std::byte* GatheredTables::Add(std::span<const std::byte> table) {
  constexpr std::size_t kLargestBlockBytes = std::size_t{256} << 10;
  std::size_t start = RoundUp(waiting_.size(), cuda::Workspace::kAlignment);
  if (start + table.size() >= block_.size()) {
    Flush();
    const std::size_t bytes = std::max(next_block_bytes_, table.size());
    block_ = {memory_.Allocate(bytes), bytes};
    next_block_bytes_ = std::min(4 * next_block_bytes_, kLargestBlockBytes);
    start = 0;
  }
  waiting_.resize(start);
  waiting_.insert(waiting_.end(), table.begin(), table.end());
  return block_.data() + start;
}

void GatheredTables::Flush() {
  if (!waiting_.empty()) {
    cuda::Check(cudaMemcpyAsync(block_.data(), waiting_.data(), waiting_.size(),
                                cudaMemcpyHostToDevice, stream()),
                "uploading tables");
  }
  block_ = {};
  waiting_ = std::vector<std::byte>();
}

}  // namespace sluice::native
