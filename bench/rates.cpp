#include "bench/rates.h"

#include "bench/timing.h"
#include "common/base/heap.h"
#include "kernels/cuda/cuda_backend.h"
#include "kernels/cuda/runtime/workspace.h"

namespace sluice::bench {
namespace {

constexpr std::size_t kCopyBytes = std::size_t{256} << 20;  // Several times any L2 cache.
constexpr int kIterations = 10;

void Copy(std::byte* to, const std::byte* from, cudaStream_t stream) {
  cuda::Check(cudaMemcpyAsync(to, from, kCopyBytes, cudaMemcpyDefault, stream), "copying");
}

double PerSecond(double amount, cudaStream_t stream, const std::function<void()>& queue) {
  return amount / (TimeStream(stream, kIterations, queue) / 1e3);
}

}  // namespace

DeviceRates MeasureDevice() {
  const cuda::Stream owned;
  cuda::PoolAllocator allocator;
  cuda::Workspace workspace(owned.get(), allocator);
  cudaStream_t stream = workspace.stream();
  std::byte* from = workspace.Allocate(kCopyBytes);
  std::byte* to = workspace.Allocate(kCopyBytes);
  cuda::Check(cudaMemsetAsync(from, 0x5a, kCopyBytes, stream), "filling memory");
  const auto multiply = [&] { return QueueMultiplyAdds(reinterpret_cast<float*>(to), stream); };
  return {PerSecond(2.0 * kCopyBytes, stream, [&] { Copy(to, from, stream); }),
          PerSecond(2 * multiply(), stream, multiply)};
}

LinkRates MeasureLink() {
  const auto host = AllocatePages(2 * kCopyBytes);
  const auto pin = MakeCudaBackend()->Pin({host.get(), 2 * kCopyBytes});
  const cuda::Stream uploads;
  const cuda::Stream downloads;
  cuda::PoolAllocator allocator;
  cuda::Workspace up(uploads.get(), allocator);
  cuda::Workspace down(downloads.get(), allocator);
  std::byte* uploaded = up.Allocate(kCopyBytes);
  const std::byte* downloaded = down.Allocate(kCopyBytes);
  const auto upload = [&] { Copy(uploaded, host.get(), up.stream()); };
  const auto download = [&] { Copy(host.get() + kCopyBytes, downloaded, down.stream()); };
  cuda::Event mark;
  const auto both = [&] {
    mark.Record(up.stream());
    mark.MakeWait(down.stream());
    upload();
    download();
    mark.Record(down.stream());
    mark.MakeWait(up.stream());
  };
  return {PerSecond(kCopyBytes, up.stream(), upload),
          PerSecond(kCopyBytes, down.stream(), download), PerSecond(kCopyBytes, up.stream(), both)};
}

}  // namespace sluice::bench
