#include "native/cuda/buffer.h"

#include <algorithm>

namespace sluice::native {

DeviceBuffer::DeviceBuffer(std::size_t bytes, cudaStream_t stream)
    : gpu_(Gpu::Current()),
      bytes_(std::max<std::size_t>(bytes, 1)),
      data_(gpu_.pool().Allocate(bytes_, stream)) {}

DeviceBuffer::~DeviceBuffer() {
  ReleaseOn(device(), [this] {
    gpu_.OrderFreesAfterAllWork();
    gpu_.pool().Free(data_, bytes_, gpu_.frees());
  });
}

}  // namespace sluice::native
