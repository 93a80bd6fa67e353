#include "native/cuda/buffer.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace sluice::native {
namespace {

struct DroppedBuffers {
  std::mutex mutex;
  std::map<Gpu*, std::vector<std::span<std::byte>>> blocks;
};

DroppedBuffers& Dropped() {
  static auto& dropped = *new DroppedBuffers;  // Never destroyed, as a buffer may end later.
  return dropped;
}

}  // namespace

std::shared_ptr<void> AllocateBuffer(std::size_t bytes, cudaStream_t stream) {
  Gpu& gpu = Gpu::Current();
  bytes = std::max<std::size_t>(bytes, 1);
  return {gpu.pool().Allocate(bytes, stream), [&gpu, bytes](void* memory) {
            const std::scoped_lock lock(Dropped().mutex);
            Dropped().blocks[&gpu].emplace_back(static_cast<std::byte*>(memory), bytes);
          }};
}

void ReleaseDroppedBuffers() {
  std::unique_lock lock(Dropped().mutex);
  const auto all = std::exchange(Dropped().blocks, {});
  lock.unlock();
  for (const auto& [gpu, blocks] : all) {
    ReleaseOn(gpu->index(), [&] {
      gpu->OrderFreesAfterAllWork();
      for (const std::span<std::byte> block : blocks)
        gpu->pool().Free(block.data(), block.size(), gpu->frees());
    });
  }
}

}  // namespace sluice::native
