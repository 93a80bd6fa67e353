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

DeviceBuffer::DeviceBuffer(std::size_t bytes, cudaStream_t stream)
    : gpu_(Gpu::Current()),
      bytes_(std::max<std::size_t>(bytes, 1)),
      data_(gpu_.pool().Allocate(bytes_, stream)) {}

DeviceBuffer::~DeviceBuffer() {
  const std::scoped_lock lock(Dropped().mutex);
  Dropped().blocks[&gpu_].emplace_back(static_cast<std::byte*>(data_), bytes_);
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
