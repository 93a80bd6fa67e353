// `running-sum`: a box of any size for two additions an output. A thread goes down a column, adds
// the sample that enters the window and takes off the one that leaves it. It writes its results
// transposed, so that the same kernel, run again, does the rows and turns the image back.
//
// Each tile starts its sums afresh, which bounds their rounding and gives the GPU many threads.

#include <algorithm>
#include <utility>

#include "kernels/cuda/device/samples.cuh"
#include "kernels/cuda/linear/forms.h"

namespace sluice::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kLeastTileRows = 128;
constexpr int kLoadsInFlight = 8;
constexpr float kMostCancellation = 256;
// Among NaNs a thread sums every window of its tile afresh, which must not take it long.
constexpr int kMostResummedSamples = 1 << 19;
constexpr double kForResummedSample = 12;  // Instructions.

struct Box {
  int size;
  int anchor;
  int tile_rows;
};

// `input(y)` reads this thread's column.
template <class Input>
__device__ __forceinline__ KahanSum SumWindow(Input input, float weight, int top, int size) {
  KahanSum sum;
#pragma unroll kLoadsInFlight
  for (int y = top; y < top + size; ++y) sum.Add(weight * input(y));
  return sum;
}

// Slides from the window at `top` - 1 over kWarp more, and leaves their sums in `out`, a row apart.
template <class Input>
__device__ __forceinline__ void Slide(Input input, float weight, int top, int size, KahanSum& sum,
                                      float* out) {
  const KahanSum start = sum;
  // A NaN or an infinity cannot be taken off again, and a huge value, such as a no-data mark, has
  // rounded away all that it was added to.
  const auto step = [&](int i) {
    const float leaving = weight * input(top + i - 1);
    sum.Add(weight * input(top + i + size - 1) - leaving);
    return isfinite(sum.total) && fabsf(leaving) <= kMostCancellation * fabsf(sum.total);
  };
  bool sound = true;
#pragma unroll kLoadsInFlight
  for (int i = 0; i < kWarp; ++i) {
    sound &= step(i);
    out[i * (kWarp + 1)] = sum.total;
  }
  if (sound) return;
  sum = start;
#pragma unroll 1
  for (int i = 0; i < kWarp; ++i) {
    if (!step(i)) sum = SumWindow(input, weight, top + i, size);
    out[i * (kWarp + 1)] = sum.total;
  }
}

template <class T>
__global__ void __launch_bounds__(kWarp* kWarps)
    RunningSumKernel(const __grid_constant__ DeviceBatch batch, const Box box) {
  __shared__ float sums[kWarps][kWarp]
                       [kWarp + 1];  // The odd pitch spreads a column over the banks.
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, {kWarp * kWarps, box.tile_rows});
  const int lane = static_cast<int>(threadIdx.x);
  const int first_x = tile.x + static_cast<int>(threadIdx.y) * kWarp;
  if (first_x >= tile.width) return;
  Tile turned = tile;
  turned.width = tile.height;
  turned.height = tile.width;

  const int x = min(first_x + lane, tile.width - 1);
  const float weight = *tile.taps;
  const auto anywhere = [&](int y) { return Sample<T>(batch, tile, x, y); };
  const auto inside = [&](int y) { return Read<T>(tile.input, SampleIndex(batch, tile, x, y)); };
  const auto holds = [&](int top, int rows) { return top >= 0 && top + rows <= tile.height; };

  const int above = tile.y - box.anchor - 1;
  KahanSum sum = holds(above, box.size) ? SumWindow(inside, weight, above, box.size)
                                        : SumWindow(anywhere, weight, above, box.size);
  auto& mine = sums[threadIdx.y];
  for (int y = tile.y; y < tile.bottom; y += kWarp) {
    const int top = y - box.anchor;
    if (holds(top - 1, box.size + kWarp)) {
      Slide(inside, weight, top, box.size, sum, &mine[0][lane]);
    } else {
      Slide(anywhere, weight, top, box.size, sum, &mine[0][lane]);
    }
    __syncwarp();
#pragma unroll 4
    for (int i = 0; i < kWarp; ++i) StoreSum(batch, turned, y + lane, first_x + i, mine[lane][i]);
    __syncwarp();
  }
}

Launch PrepareDown(const PassBatch& batch, Workspace& workspace, int size, int anchor) {
  const int most_rows = kMostResummedSamples / RoundUp(size, kWarp) / kWarp * kWarp;
  const Box box{size, anchor, std::min(std::max(kLeastTileRows, RoundUp(size, kWarp)), most_rows)};
  const auto weight = [](const Kernel& kernel) {
    return std::vector{kernel.row().front() * kernel.column().front()};
  };
  const SampleType type = batch.settings.input_type;
  auto* kernel = RunningSumKernel<float>;
  if (type == SampleType::kU8) kernel = RunningSumKernel<std::uint8_t>;
  if (type == SampleType::kU16) kernel = RunningSumKernel<std::uint16_t>;
  if (type == SampleType::kI16) kernel = RunningSumKernel<std::int16_t>;
  return Bind(kernel, {dim3(kWarp, kWarps), 0, kLightOutput + kForResummedSample * size}, workspace,
              UploadBatch(batch, {kWarp * kWarps, box.tile_rows}, workspace, weight), box);
}

Launch PrepareColumns(const PassBatch& batch, Workspace& workspace) {
  return PrepareDown(batch, workspace, batch.kernel().height(), batch.kernel().anchor_y());
}

Launch PrepareRows(const PassBatch& batch, Workspace& workspace) {
  PassBatch turned = batch;
  for (PassImage& image : turned.images) std::swap(image.width, image.height);
  return PrepareDown(turned, workspace, batch.kernel().width(), batch.kernel().anchor_x());
}

}  // namespace

Launch PrepareRunningSum(const PassBatch& batch, Workspace& workspace) {
  return PrepareColumnsThenRows(batch, workspace, PrepareColumns, PrepareRows);
}

}  // namespace sluice::cuda
