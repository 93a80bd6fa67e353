// Several steps in one launch: the image between them never leaves shared memory.
//
// A block loads a region of 128 x 64 samples and filters all of it in place, step after step. Each
// step spoils a rim as wide as its kernel reaches, and what is left in the middle is the tile. The
// steps are told apart at run time, so the code grows with the sizes and not with their
// combinations. Tones before the first step and after the last are applied on the way.

#include <algorithm>
#include <utility>

#include "kernels/cuda/device/tile_load.cuh"
#include "kernels/cuda/device/tile_store.cuh"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/register_window.cuh"
#include "kernels/cuda/point/tone_list.h"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

constexpr int kRows = 8;
constexpr int kWarps = 8;
constexpr Extent kRegion{kTileWidth, kRows * kWarps};
// Threads at the rim read this far beyond the region. What they make of it is never used.
constexpr int kMargin = kLargestFusedSeparable / 2;

static_assert(kWarp * kWarps == kByteLevels);

using Sums = float[kRows][4];

struct FusedStep {
  int size;
  bool separable;
  Border border = Border::kMirror;
  float outside;
  Epilogue epilogue;
  // Row after row; or the column, and from kLargestFusedSeparable on, the row.
  float taps[std::max(kLargestFusedDense * kLargestFusedDense, 2 * kLargestFusedSeparable)];
};

struct FusedSteps {
  int count;
  int reach;  // Of all the kernels together.
  FusedStep step[kMostFusedSteps];
  ToneList before;
  ToneList after;

  [[nodiscard]] constexpr int left() const { return RoundUp(reach, 4); }
  [[nodiscard]] constexpr Extent tile() const {
    return {kRegion.width - 2 * left(), kRegion.height - 2 * reach};
  }
};

template <int kSize>
__device__ __forceinline__ void AddDense(const FusedStep& step, const float* own, Sums& sums) {
  const auto tap = [&](int i, int j) { return step.taps[i * kSize + j]; };
  AddWindow<kSize, kSize>(own - kSize / 2 * kTileWidth - Halo<kSize>::kLeft, kTileWidth, tap, sums);
}

// A warp has whole rows, so its column sums need only pass through a row of its own, with no
// barrier.
template <int kSize>
__device__ __forceinline__ void AddSeparable(const FusedStep& step, const float* own,
                                             float* own_in_row, Sums& sums) {
  const auto column_tap = [&](int i, int /*j*/) { return step.taps[i]; };
  const auto row_tap = [&](int /*i*/, int j) { return step.taps[kLargestFusedSeparable + j]; };
  AddWindow<1, kSize>(own - kSize / 2 * kTileWidth, kTileWidth, column_tap, sums);
#pragma unroll
  for (auto& row : sums) {
    WriteVector(own_in_row, row);
    __syncwarp();
    float across[1][4] = {};
    AddWindow<kSize, 1>(own_in_row - Halo<kSize>::kLeft, 0, row_tap, across);
    __syncwarp();
#pragma unroll
    for (int x = 0; x < 4; ++x) row[x] = across[0][x];
  }
}

template <int kSize = 1>
__device__ __forceinline__ void AddStep(const FusedStep& step, const float* own, float* own_in_row,
                                        Sums& sums) {
  if constexpr (kSize < kLargestFusedSeparable) {
    if (step.size > kSize) return AddStep<kSize + 2>(step, own, own_in_row, sums);
  }
  if constexpr (kSize <= kLargestFusedDense) {
    if (kSize <= 3 || !step.separable) return AddDense<kSize>(step, own, sums);
  }
  if constexpr (kSize > 3) AddSeparable<kSize>(step, own, own_in_row, sums);
}

__device__ __forceinline__ void EndStep(const Epilogue& epilogue, int channel, const float* own,
                                        Sums& sums) {
  if (!epilogue.reads_input(channel)) return ApplyEpilogue<kRows * 4>(epilogue, &sums[0][0]);
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    float in[4];
    ReadVectors(own + r * kTileWidth, in);
    for (int x = 0; x < 4; ++x) sums[r][x] = epilogue.Apply(sums[r][x], in[x], channel);
  }
}

// Each step sees its own border of the image before it, not a filtered border of the first image.
// The samples that a border repeats are near the edge, and so in the region. Those of wrap are not,
// but where every step wraps, the filtered border is the right one already.
__device__ __forceinline__ void RedrawBorder(const FusedStep& next, const Tile& tile, Window region,
                                             float* plane) {
  const Window whole{region.x, region.y, kRegion.width, kRegion.height};
  if (next.border == Border::kWrap || IsInside(whole, {tile.width, tile.height})) return;
  const int reach = next.size / 2;
  const int thread = static_cast<int>(ThreadIndex());
  const auto redraw = [&](int x, int y) {
    if (x < max(region.x, -reach) || x >= min(region.x + kRegion.width, tile.width + reach)) return;
    if (y < max(region.y, -reach) || y >= min(region.y + kRegion.height, tile.height + reach))
      return;
    const int from_x = Resolve(x, tile.width, next.border);
    const int from_y = Resolve(y, tile.height, next.border);
    plane[(y - region.y) * kTileWidth + x - region.x] =
        next.border == Border::kConstant
            ? next.outside
            : plane[(from_y - region.y) * kTileWidth + from_x - region.x];
  };
  // Half of the threads take the rows above the image and the columns left of it.
  const bool before = thread < kRegion.width;
  const int along = thread % kRegion.width;
  for (int beyond = 0; beyond < reach; ++beyond) {
    redraw(region.x + along, before ? -1 - beyond : tile.height + beyond);
    const int y = region.y + along;
    if (y >= 0 && y < tile.height) redraw(before ? -1 - beyond : tile.width + beyond, y);
  }
  __syncthreads();
}

// On the thread's own samples, in a plane. Ends with a barrier.
template <class Apply>
__device__ __forceinline__ void ToneOwn(float* own, const Apply& apply) {
#pragma unroll 1
  for (int r = 0; r < kRows; r += 2, own += 2 * kTileWidth) {
    float values[2][4];
    for (int i = 0; i < 2; ++i) ReadVectors(own + i * kTileWidth, values[i]);
    apply(&values[0][0], 8);
    for (int i = 0; i < 2; ++i) WriteVector(own + i * kTileWidth, values[i]);
  }
  __syncthreads();
}

template <bool kTones>
__global__ void __launch_bounds__(kWarp* kWarps, 3)
    FusedKernel(const __grid_constant__ DeviceBatch batch,
                const __grid_constant__ FusedSteps steps) {
  __shared__ alignas(
      16) float memory[(kMargin + kRegion.height + kFurthestFusedReach) * kTileWidth];
  __shared__ alignas(16) float rows[kWarps][kMargin + kTileWidth + kMargin];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, steps.tile());
  const Window region =
      WindowOf(tile, steps.left(), steps.reach, {2 * steps.left(), 2 * steps.reach});
  float* plane = memory + kMargin * kTileWidth;
  LoadWindow<kTileWidth, kWarps>(batch, tile, region, plane);

  const int row = static_cast<int>(threadIdx.y) * kRows;
  float* own = plane + row * kTileWidth + 4 * threadIdx.x;
  if (kTones && steps.before.passes > 0) {
    if (batch.input_type == SampleType::kU8) {
      // A thread for each level. The region's far corner is not loaded, and may hold anything.
      float* levels = &rows[0][0];
      float level = static_cast<float>(ThreadIndex());
      steps.before.Apply(tile.channel, &level, 1);
      levels[ThreadIndex()] = level;
      __syncthreads();
      ToneOwn(own, [&](float* values, int count) {
        for (int i = 0; i < count; ++i)
          values[i] = levels[__float_as_uint(values[i] + 0x1p23F) % kByteLevels];
      });
    } else {
      ToneOwn(own,
              [&](float* values, int count) { steps.before.Apply(tile.channel, values, count); });
    }
  }
  for (int index = 0; index < steps.count; ++index) {
    const FusedStep& step = steps.step[index];
    if (index > 0) RedrawBorder(step, tile, region, plane);
    Sums sums = {};
    AddStep(step, own, &rows[threadIdx.y][kMargin + 4 * threadIdx.x], sums);
    EndStep(step.epilogue, tile.channel, own, sums);
    __syncthreads();
#pragma unroll
    for (int r = 0; r < kRows; ++r) WriteVector(own + r * kTileWidth, sums[r]);
    __syncthreads();
  }
  if (kTones && steps.after.passes > 0) {
    ToneOwn(own, [&](float* values, int count) { steps.after.Apply(tile.channel, values, count); });
  }

  StoreFromShared<kRows>(batch, tile, tile.y + row,
                         plane + (steps.reach + row) * kTileWidth + steps.left(), kTileWidth);
}

FusedStep StepOf(const PassBatch& pass) {
  const Kernel& kernel = pass.kernel();
  FusedStep step{kernel.width(), kernel.separable() && kernel.width() > 3, pass.settings.border,
                 pass.settings.outside, pass.settings.epilogue};
  if (step.separable) {
    std::ranges::copy(kernel.column(), step.taps);
    std::ranges::copy(kernel.row(), step.taps + kLargestFusedSeparable);
  } else {
    std::ranges::copy(kernel.Dense(), step.taps);
  }
  return step;
}

std::size_t CountCorrelations(std::span<const PassBatch> passes) {
  std::size_t count = 0;
  int reach = 0;
  bool all_wrap = true;
  for (const PassBatch& pass :
       passes.first(std::min<std::size_t>(passes.size(), kMostFusedSteps))) {
    if (pass.images.front().kernel == nullptr || pass.settings.premultiply) break;
    const Kernel& kernel = pass.kernel();
    const int largest = kernel.separable() ? kLargestFusedSeparable : kLargestFusedDense;
    const bool wraps = pass.settings.border == Border::kWrap;
    reach += kernel.width() / 2;
    if (!kernel.IsCentredSquare() || kernel.width() % 2 == 0 || kernel.width() > largest ||
        reach > kFurthestFusedReach || (wraps && !all_wrap) || !pass.SharesTaps()) {
      break;
    }
    all_wrap = wraps;
    ++count;
  }
  return count;
}

}  // namespace

std::size_t CountFusable(std::span<const PassBatch> passes) {
  const std::size_t before = CountTones(passes);
  const std::size_t count = CountCorrelations(passes.subspan(before));
  if (count == 0) return 0;
  // The tones would change a constant border too.
  if (before > 0 &&
      (!HasTones(passes.first(before)) || passes[before].settings.border == Border::kConstant))
    return 0;
  // A blur of integers is quicker on the tensor cores, even with a launch of tones after it.
  const PassBatch& first = passes[before];
  if (first.settings.input_type != SampleType::kF32 && first.kernel().width() > kLargestFusedDense)
    return count;
  const auto rest = passes.subspan(before + count);
  const std::size_t after = CountTones(rest);
  return before + count + (before > 0 || HasTones(rest.first(after)) ? after : 0);
}

Launch PrepareFused(std::span<const PassBatch> passes, Workspace& workspace) {
  FusedSteps steps{};  // NOLINT(bugprone-invalid-enum-default-initialization): it has a default
  const std::size_t before = CountTones(passes);
  const auto correlations = passes.subspan(before, CountCorrelations(passes.subspan(before)));
  steps.before = UploadTones(passes.first(before), workspace);
  steps.after = UploadTones(passes.subspan(before + correlations.size()), workspace);
  PassBatch whole = Joined(passes);
  whole.settings.border = correlations.front().settings.border;
  for (const PassBatch& pass : correlations) {
    steps.step[steps.count++] = StepOf(pass);
    steps.reach += pass.kernel().width() / 2;
  }
  return Bind(correlations.size() < passes.size() ? FusedKernel<true> : FusedKernel<false>,
              dim3(kWarp, kWarps), workspace, UploadBatch(whole, steps.tile(), workspace), steps);
}

}  // namespace sluice::cuda
