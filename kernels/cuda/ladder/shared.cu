// `shared`: a block first copies its tile and halo to shared memory, so that each input is fetched,
// converted and checked against the border once instead of once for every tap. The taps are in
// __constant__ memory, which hands one value to a whole warp without using the load unit. What is
// left is one shared load for every multiply-add.

#include <map>
#include <mutex>

#include "kernels/cuda/ladder/direct.cuh"
#include "kernels/cuda/ladder/rungs.h"

namespace sluice::cuda {
namespace {

// Every tap has a place in the halo, so no kernel that fits shared memory has more.
__constant__ float constant_taps[kSharedFloats];

template <TapsIn kTapsIn>
__global__ void __launch_bounds__(1024) SharedKernel(const __grid_constant__ DeviceBatch batch) {
  extern __shared__ float halo[];
  if (!HasTile(batch)) return;
  const int side = static_cast<int>(blockDim.x);
  const int x = static_cast<int>(threadIdx.x);
  const int y = static_cast<int>(threadIdx.y);
  const Tile tile = FindTile(batch, {side, side});

  const int pitch = side + batch.kernel_width - 1;
  WithType(batch.input_type, [&](auto sample) {
    for (int row = y; row < side + batch.kernel_height - 1; row += side) {
      for (int column = x; column < pitch; column += side) {
        halo[row * pitch + column] = Sample<decltype(sample)>(
            batch, tile, tile.x + column - batch.anchor_x, tile.y + row - batch.anchor_y);
      }
    }
  });
  __syncthreads();

  const auto input = [&](int j, int i) { return halo[(y + i) * pitch + x + j]; };
  const auto tap = [&](int index) {
    return kTapsIn == TapsIn::kConstant ? constant_taps[index] : __ldg(tile.taps + index);
  };
  StoreSum(batch, tile, tile.x + x, tile.y + y, SumOfProducts(batch, input, tap));
}

// All streams share the one symbol, so they take turns with it: each copy of taps waits, on the
// device, for the kernel that used the last. Uploads and downloads still overlap.
void RunWithConstantTaps(const float* taps, std::size_t count, cudaStream_t stream,
                         const Launch& launch) {
  static std::mutex mutex;
  static std::map<int, Event> last_uses;
  const std::scoped_lock lock(mutex);
  Event& last_use = last_uses[CurrentDevice()];
  last_use.MakeWait(stream);
  Check(cudaMemcpyToSymbolAsync(constant_taps, taps, count * sizeof(float), 0,
                                cudaMemcpyDeviceToDevice, stream),
        "copying taps to constant memory");
  launch();
  last_use.Record(stream);
}

}  // namespace

Launch PrepareShared(const PassBatch& batch, Workspace& workspace, int side, TapsIn taps_in) {
  const Kernel& kernel = batch.kernel();
  const Block block{dim3(side, side), SharedHaloFloats(kernel, side) * sizeof(float),
                    kLightOutput + 20 * kernel.bounds().area()};
  if (taps_in == TapsIn::kReadOnlyCache) {
    return Bind(SharedKernel<TapsIn::kReadOnlyCache>, block, workspace,
                UploadBatch(batch, {side, side}, workspace, &Kernel::Dense));
  }
  return ForEachKernel(batch, [&](const PassBatch& part) -> Launch {
    const auto queue = [block, taps = workspace.Upload(part.kernel().Dense()),
                        count = kernel.tap_count(),
                        stream = workspace.stream()](const DeviceBatch& piece) {
      RunWithConstantTaps(taps, count, stream, [&] {
        SharedKernel<TapsIn::kConstant>
            <<<piece.Grid(), block.threads, block.shared_bytes, stream>>>(piece);
      });
    };
    return InPieces(UploadBatch(part, {side, side}, workspace), block.instructions, workspace,
                    queue);
  });
}

}  // namespace sluice::cuda
