// A large dense kernel: a Fourier transform of each slice, and plain sums along the depth at each
// frequency. Against a transform in three dimensions that saves four trips through memory, needs no
// padding in depth, and leaves a spectrum only as deep as the kernel, which is kept.
//
// The taps are real, so one complex transform carries the upper half of a tile as its real part,
// and the lower half as its imaginary part.

#include <algorithm>

#include "kernels/cuda/linear/fft_plans.h"
#include "kernels/cuda/runtime/resident.h"
#include "kernels/cuda/tuning.h"
#include "kernels/cuda/volume/padded.cuh"

namespace sluice::cuda {
namespace {

constexpr int kSliceThreads = 128;
constexpr int kSliceRows = 8;     // Of a thread that gathers or scatters.
constexpr int kTapsInDepth = 32;  // Those that a thread holds at a time.
constexpr int kSlicesAhead = 8;
constexpr int kLongestPart = 1536;
// Beyond this, the sums inside a transform could overflow.
constexpr float kLargestVoxel = 1e24F;
// The instructions that a GPU could issue while a cell goes through its memory three times.
constexpr double kForSliceCell = 400;

// cuFFT is quickest on products of 2, 3, 5 and 7. A multiple of 8 keeps rows aligned.
int SmoothLength(int least) {
  for (int length = RoundUp(least, 8);; length += 8) {
    int rest = length;
    for (const int factor : {2, 3, 5, 7}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return length;
  }
}

// How a volume is cut into tiles, each through the whole depth.
struct SliceTiling {
  SliceTiling(const Kernel& kernel, const DeviceVolume& volume)
      : half{DivideUp(volume.width, DivideUp(volume.width, kLongestPart)),
             DivideUp(volume.height, 2 * DivideUp(volume.height, kLongestPart))},
        size{SmoothLength(half.width + kernel.width() - 1),
             SmoothLength(half.height + kernel.height() - 1)},
        needed{half.width + kernel.width() - 1, half.height + kernel.height() - 1},
        anchor{kernel.anchor_x(), kernel.anchor_y(), kernel.anchor_z()},
        cells(size.width * size.height) {
    const int most = static_cast<int>(std::max<std::size_t>(1, kVolumeFftGroupCells / cells));
    group = DivideUp(volume.depth, DivideUp(volume.depth, most));
    slices = RoundUp(volume.depth, group);
  }

  [[nodiscard]] std::size_t bytes(int count) const { return sizeof(float2) * cells * count; }
  // The spectra before and after the sums, and cuFFT's work area, which is at most its data again.
  [[nodiscard]] std::size_t temporary_bytes() const { return bytes(2 * slices + group); }
  [[nodiscard]] dim3 GridOver(Extent part, int count) const {
    return dim3(DivideUp(part.width, kSliceThreads), DivideUp(part.height, kSliceRows), count);
  }

  Extent half;    // The outputs of each half of a tile.
  Extent size;    // Of a transform.
  Extent needed;  // The part of that which bears on the outputs.
  int3 anchor;
  int cells;
  int group;   // The slices that are transformed at a time.
  int slices;  // In whole groups.
};

// The grid of these two: columns, rows, and the slices from `corner.z`. `corner.w` is the channel.
__global__ void __launch_bounds__(kSliceThreads)
    GatherSlicesKernel(const __grid_constant__ DeviceVolume volume, const SliceTiling tiling,
                       const int4 corner, float2* __restrict__ cells, int* non_finite) {
  const int column = static_cast<int>(blockIdx.x * kSliceThreads + threadIdx.x);
  if (column >= tiling.size.width) return;
  const int top = static_cast<int>(blockIdx.y) * kSliceRows;
  const int z = corner.z + static_cast<int>(blockIdx.z);
  const int x = Resolve(corner.x + column - tiling.anchor.x, volume.width, volume.border);
  const int row_samples = volume.width * volume.channels;
  float values[2][kSliceRows] = {};
  WithType(volume.input_type, [&](auto sample) {
    if (column >= tiling.needed.width || z >= volume.depth) return;
    const auto* samples = reinterpret_cast<const decltype(sample)*>(volume.input) +
                          volume.Index(z, x * volume.channels + corner.w);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int first = corner.y + half * tiling.half.height + top - tiling.anchor.y;
      if (x != kOutside && first >= 0 && first + kSliceRows <= volume.height) {
#pragma unroll
        for (int r = 0; r < kSliceRows; ++r)
          values[half][r] = __ldg(samples + (first + r) * row_samples);
      } else {
#pragma unroll
        for (int r = 0; r < kSliceRows; ++r) {
          const int y = Resolve(first + r, volume.height, volume.border);
          values[half][r] = (x | y) < 0 ? volume.outside : __ldg(samples + y * row_samples);
        }
      }
    }
  });
  bool tame = true;
  cells += static_cast<std::size_t>(z) * tiling.cells + top * tiling.size.width + column;
#pragma unroll
  for (int r = 0; r < kSliceRows; ++r) {
    tame = tame && fabsf(values[0][r]) < kLargestVoxel && fabsf(values[1][r]) < kLargestVoxel;
    cells[r * tiling.size.width] = {values[0][r], values[1][r]};
  }
  if (!tame) *non_finite = 1;
}

__global__ void __launch_bounds__(kSliceThreads)
    ScatterSlicesKernel(const __grid_constant__ DeviceVolume volume, const SliceTiling tiling,
                        const int4 corner, const float2* __restrict__ cells) {
  const int column = static_cast<int>(blockIdx.x * kSliceThreads + threadIdx.x);
  const int top = static_cast<int>(blockIdx.y) * kSliceRows;
  const int x = corner.x + column;
  const int z = corner.z + static_cast<int>(blockIdx.z);
  if (column >= tiling.half.width || x >= volume.width || z >= volume.depth) return;
  cells += static_cast<std::size_t>(z) * tiling.cells + top * tiling.size.width + column;
  float sums[2][kSliceRows];
#pragma unroll
  for (int r = 0; r < kSliceRows; ++r) {
    const float2 cell = cells[r * tiling.size.width];
    sums[0][r] = cell.x;
    sums[1][r] = cell.y;
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int y = corner.y + half * tiling.half.height + top;
    StoreSums(volume, volume.Index(z, (y * volume.width + x) * volume.channels + corner.w),
              volume.width * volume.channels, min(tiling.half.height - top, volume.height - y),
              sums[half]);
  }
}

// The taps of one launch: `count` slices of the kernel's spectrum from `first`.
struct TapsInDepth {
  const float2* spectrum;
  int first;
  int count;
};

// A thread takes one frequency through the depth. It multiplies by the conjugate, which makes it a
// correlation and not a convolution.
__global__ void __launch_bounds__(kSliceThreads)
    SumInDepthKernel(const __grid_constant__ DeviceVolume volume, const SliceTiling tiling,
                     const TapsInDepth given, const float2* __restrict__ in,
                     float2* __restrict__ out) {
  const std::size_t cells = tiling.cells;
  const std::size_t cell = blockIdx.x * kSliceThreads + threadIdx.x;
  if (cell >= cells) return;
  float2 taps[kTapsInDepth];  // From the last to the first.
#pragma unroll
  for (int j = 0; j < kTapsInDepth; ++j) {
    taps[j] = j < given.count ? given.spectrum[(given.first + given.count - 1 - j) * cells + cell]
                              : float2{};
  }
  // A slice that is all the border's value has only a mean.
  const float flat = cell == 0 ? volume.outside * static_cast<float>(cells) : 0;
  const int slices = volume.depth + given.count - 1;
  const auto load = [&](int index) {
    const int z = BorderIndex(min(index, slices - 1) + given.first - tiling.anchor.z, volume.depth,
                              volume.border);
    return z == kOutside ? float2{flat, flat} : in[z * cells + cell];
  };
  float2 pending[kTapsInDepth] = {};
  float2 ahead[kSlicesAhead];
#pragma unroll
  for (int i = 0; i < kSlicesAhead; ++i) ahead[i] = load(i);
#pragma unroll 1
  for (int index = 0; index < slices; index += kSlicesAhead) {
#pragma unroll
    for (int i = 0; i < kSlicesAhead; ++i) {
      const float2 value = ahead[i];
      ahead[i] = load(index + i + kSlicesAhead);
      const auto plus = [&](float2 sum, float2 tap) {
        return float2{fmaf(value.y, tap.y, fmaf(value.x, tap.x, sum.x)),
                      fmaf(-value.x, tap.y, fmaf(value.y, tap.x, sum.y))};
      };
      float2 sum = plus(pending[0], taps[0]);
#pragma unroll
      for (int j = 1; j < kTapsInDepth; ++j) pending[j - 1] = plus(pending[j], taps[j]);
      const int z = index + i - (given.count - 1);
      if (z < 0 || z >= volume.depth) continue;
      float2& result = out[z * cells + cell];
      if (given.first > 0) sum = {sum.x + result.x, sum.y + result.y};
      result = sum;
    }
  }
}

// Of each slice of the kernel, and scaled to undo the transforms. It waits for the table stream.
std::shared_ptr<const float> SpectrumOf(const Kernel& kernel, const SliceTiling& tiling,
                                        const Workspace& workspace) {
  const auto make = [&] {
    const FftPlan plan = FftPlans::OfThisThread().Get(tiling.size, 1);
    const std::shared_ptr<float> memory =
        AllocateResident(tiling.bytes(kernel.depth()) + plan.work_bytes());
    auto* cells = reinterpret_cast<float2*>(memory.get());
    auto* work = reinterpret_cast<std::byte*>(cells) + tiling.bytes(kernel.depth());
    std::vector<float2> taps;
    for (const float tap : kernel.Dense())
      taps.push_back({tap / static_cast<float>(tiling.cells), 0});
    cudaStream_t stream = workspace.table_stream();
    Check(cudaMemsetAsync(cells, 0, tiling.bytes(kernel.depth()), stream), "clearing a table");
    const std::size_t row = sizeof(float2) * kernel.width();
    for (std::size_t z = 0; z < kernel.depth(); ++z, cells += tiling.cells) {
      Check(cudaMemcpy2DAsync(cells, sizeof(float2) * tiling.size.width,
                              &taps[z * kernel.width() * kernel.height()], row, row,
                              kernel.height(), cudaMemcpyHostToDevice, stream),
            "uploading a table");
      plan.Run(cells, CUFFT_FORWARD, work, stream);
    }
    WaitFor(stream);
    return memory;
  };
  return kernel.memo().Get({"spectrum", CurrentDevice()}, make,
                           {tiling.size.width, tiling.size.height});
}

// One volume's launches.
struct SliceTransforms {
  SliceTransforms(const Kernel& kernel, const DeviceVolume& given, Workspace& workspace)
      : volume(given),
        tiling(kernel, volume),
        taps_in_depth(kernel.depth()),
        stream(workspace.stream()),
        pacer(&workspace.pacer()),
        slice_load(kForSliceCell * tiling.cells / workspace.device().multiprocessors),
        spectrum(SpectrumOf(kernel, tiling, workspace)),
        plan(FftPlans::OfThisThread().Get(tiling.size, tiling.group)),
        before(reinterpret_cast<float2*>(
            workspace.Temporary(tiling.bytes(2 * tiling.slices) + plan.work_bytes()))),
        after(SliceOf(before, tiling.slices)),
        non_finite(workspace.Upload(std::vector<int>(1))) {}

  [[nodiscard]] float2* SliceOf(float2* cells, int z) const {
    return cells + static_cast<std::size_t>(z) * tiling.cells;
  }

  void CorrelateTile(int4 corner) const {
    auto* work = reinterpret_cast<std::byte*>(SliceOf(after, tiling.slices));
    for (corner.z = 0; corner.z < volume.depth; corner.z += tiling.group) {
      pacer->Admit(slice_load * tiling.group);
      GatherSlicesKernel<<<tiling.GridOver(tiling.size, tiling.group), kSliceThreads, 0, stream>>>(
          volume, tiling, corner, before, non_finite);
      plan.Run(SliceOf(before, corner.z), CUFFT_FORWARD, work, stream);
    }
    for (int first = 0; first < taps_in_depth; first += kTapsInDepth) {
      pacer->Admit(slice_load * (volume.depth + kTapsInDepth) / 2);
      const TapsInDepth taps{reinterpret_cast<const float2*>(spectrum.get()), first,
                             std::min(kTapsInDepth, taps_in_depth - first)};
      SumInDepthKernel<<<DivideUp(tiling.cells, kSliceThreads), kSliceThreads, 0, stream>>>(
          volume, tiling, taps, before, after);
    }
    for (corner.z = 0; corner.z < volume.depth; corner.z += tiling.group) {
      pacer->Admit(slice_load * tiling.group);
      plan.Run(SliceOf(after, corner.z), CUFFT_INVERSE, work, stream);
      ScatterSlicesKernel<<<tiling.GridOver(tiling.half, tiling.group), kSliceThreads, 0, stream>>>(
          volume, tiling, corner, after);
    }
  }

  void operator()() const {
    Check(cudaMemsetAsync(non_finite, 0, sizeof(int), stream), "clearing a table");
    for (int y = 0; y < volume.height; y += 2 * tiling.half.height) {
      for (int x = 0; x < volume.width; x += tiling.half.width) {
        for (int channel = 0; channel < volume.channels; ++channel)
          CorrelateTile({x, y, 0, channel});
      }
    }
    Check(cudaGetLastError(), "launching a kernel");
  }

  DeviceVolume volume;
  SliceTiling tiling;
  int taps_in_depth;
  cudaStream_t stream;
  Pacer* pacer;
  double slice_load;
  std::shared_ptr<const float> spectrum;
  FftPlan plan;
  float2* before;
  float2* after;
  int* non_finite;
};

}  // namespace

// A volume with a NaN, or with a value that could overflow, is then multiplied out.
Choice ChooseVolumeFft(const VolumeCorrelation& correlation, const PassBatch& batch) {
  const Kernel& kernel = *correlation.kernel;
  const auto prepare = [&correlation, &kernel](const PassBatch& volumes, Workspace& workspace) {
    return ForEachVolume(volumes, [&](const DeviceVolume& plain) {
      const DeviceVolume volume = Correlating(correlation, plain);
      const SliceTransforms transforms(kernel, volume, workspace);
      return InOrder(
          {transforms, PrepareDenseVolume(kernel, volume, workspace, transforms.non_finite)});
    });
  };
  const auto temporary = [&](const DeviceVolume& volume) {
    return std::max(SliceTiling(kernel, volume).temporary_bytes(),
                    PaddedVolume(volume, kernel.bounds()).bytes());
  };
  const auto spectrum = [&](const DeviceVolume& volume) {
    return SliceTiling(kernel, volume).bytes(kernel.depth() + 1);
  };
  return {"fft", prepare, MostOfVolumes(batch, temporary), MostOfVolumes(batch, spectrum), &kernel};
}

}  // namespace sluice::cuda
