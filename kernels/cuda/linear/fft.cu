// `fft`: correlation as a product of spectra, whose cost hardly depends on the kernel's size.
//
// Images are cut into overlapping tiles (overlap-save) of a size from a short list, so that images
// of any sizes share a few plans. The taps are real, so one complex transform carries two tiles, as
// its real and its imaginary part. Tiles go through in groups, to bound the memory.

#include <algorithm>
#include <bit>
#include <limits>

#include "kernels/cuda/device/samples.cuh"
#include "kernels/cuda/linear/fft_plans.h"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/pacer.h"
#include "kernels/cuda/tuning.h"

namespace sluice::cuda {
namespace {

constexpr int kThreads = 128;
constexpr int kRowsInBlock = 8;
// Beyond this, the sums inside a transform could overflow.
constexpr float kLargestSample = 1e24F;
// The instructions that a GPU could issue while a cell goes through its memory seven times.
constexpr double kForCell = 1000;

// Two tiles of one channel of one image. The second may lie below the image, and is then empty.
struct TilePair {
  int image;
  int channel;
  int2 corners[2];
  int* non_finite;  // The image's flag.
};

__device__ Tile TileOf(const DeviceBatch& batch, const TilePair& pair, int part) {
  return {batch.images[pair.image], pair.image, pair.channel, pair.corners[part].x,
          pair.corners[part].y};
}

// The grid of the kernels below: columns, rows, and the pairs of a group.
__device__ int Column() { return static_cast<int>(blockIdx.x * kThreads + threadIdx.x); }
__device__ int FirstRow() { return static_cast<int>(blockIdx.y * kRowsInBlock); }
__device__ std::size_t FirstCell(Extent size) {
  return (static_cast<std::size_t>(blockIdx.z) * size.height + FirstRow()) * size.width + Column();
}

__device__ __forceinline__ void ReadColumn(const DeviceBatch& batch, const Tile& tile,
                                           float (&values)[kRowsInBlock]) {
  const int x = tile.x + Column() - batch.anchor_x;
  const int top = tile.y + FirstRow() - batch.anchor_y;
  const bool inside = x >= 0 && x < tile.width && top >= 0 && top + kRowsInBlock <= tile.height;
  const bool needed = tile.y < tile.height &&
                      x + batch.anchor_x < tile.width + batch.kernel_width &&
                      top + batch.anchor_y < tile.height + batch.kernel_height;
  WithType(batch.input_type, [&](auto sample) {
    using T = decltype(sample);
    if (inside) {
#pragma unroll
      for (int r = 0; r < kRowsInBlock; ++r) {
        values[r] = Read<T>(tile.input, SampleIndex(batch, tile, x, top + r));
      }
    } else if (needed) {
#pragma unroll
      for (int r = 0; r < kRowsInBlock; ++r) values[r] = Sample<T>(batch, tile, x, top + r);
    }
  });
}

__global__ void GatherKernel(const __grid_constant__ DeviceBatch batch, const TilePair* pairs,
                             Extent size, float2* cells) {
  if (Column() >= size.width) return;
  const TilePair pair = pairs[blockIdx.z];
  float real[kRowsInBlock] = {};
  float imaginary[kRowsInBlock] = {};
  ReadColumn(batch, TileOf(batch, pair, 0), real);
  ReadColumn(batch, TileOf(batch, pair, 1), imaginary);
  bool tame = true;
#pragma unroll
  for (int r = 0; r < kRowsInBlock; ++r) {
    tame = tame && fabsf(real[r]) < kLargestSample && fabsf(imaginary[r]) < kLargestSample;
    cells[FirstCell(size) + r * size.width] = {real[r], imaginary[r]};
  }
  if (!tame) *pair.non_finite = 1;
}

__global__ void PlaceTapsKernel(const __grid_constant__ DeviceBatch batch, Extent size,
                                float2* cells) {
  if (Column() >= size.width) return;
  const float undo_transforms = 1.0F / size.width / size.height;
  for (int r = 0; r < kRowsInBlock; ++r) {
    const int y = FirstRow() + r;
    const bool held = Column() < batch.kernel_width && y < batch.kernel_height;
    const float tap = held ? batch.images->taps[y * batch.kernel_width + Column()] : 0;
    cells[FirstCell(size) + r * size.width] = {tap * undo_transforms, 0};
  }
}

// By the conjugate, which makes it a correlation and not a convolution.
__global__ void MultiplyKernel(const float2* __restrict__ spectrum, Extent size,
                               float2* __restrict__ cells) {
  if (Column() >= size.width) return;
#pragma unroll
  for (int r = 0; r < kRowsInBlock; ++r) {
    const float2 tap = spectrum[(FirstRow() + r) * size.width + Column()];
    float2& cell = cells[FirstCell(size) + r * size.width];
    cell = {cell.x * tap.x + cell.y * tap.y, cell.y * tap.x - cell.x * tap.y};
  }
}

// Beyond `valid`, the transform has wrapped round.
__global__ void ScatterKernel(const __grid_constant__ DeviceBatch batch, const TilePair* pairs,
                              Extent size, Extent valid, const float2* cells) {
  if (Column() >= valid.width) return;
  const TilePair pair = pairs[blockIdx.z];
  float2 sums[kRowsInBlock];
#pragma unroll
  for (int r = 0; r < kRowsInBlock; ++r) sums[r] = cells[FirstCell(size) + r * size.width];
#pragma unroll
  for (int part = 0; part < 2; ++part) {
    const Tile tile = TileOf(batch, pair, part);
#pragma unroll
    for (int r = 0; r < kRowsInBlock; ++r) {
      if (FirstRow() + r >= valid.height) break;
      StoreSum(batch, tile, tile.x + Column(), tile.y + FirstRow() + r,
               part == 0 ? sums[r].x : sums[r].y);
    }
  }
}

dim3 GridOver(Extent size, int pairs) {
  return dim3(DivideUp(size.width, kThreads), DivideUp(size.height, kRowsInBlock), pairs);
}

Extent ValidPart(Extent size, const Kernel& kernel) {
  return {size.width - kernel.width() + 1, size.height - kernel.height() + 1};
}

int PairsOver(const PassImage& image, Extent valid) {
  return DivideUp(DivideUp(image.width, valid.width) * DivideUp(image.height, valid.height), 2);
}

// The size that transforms the fewest cells for these images.
Extent ChooseSize(const PassBatch& batch) {
  const Kernel& kernel = batch.kernel();
  const auto unit = [](int taps) {
    return static_cast<int>(std::bit_ceil(std::max(taps, 32) + 0U));
  };
  Extent best;
  double least = std::numeric_limits<double>::infinity();
  for (const auto [units, cost] : kFftSizes) {
    const Extent size{units * unit(kernel.width()), units * unit(kernel.height())};
    double pairs = 0;
    for (const PassImage& image : batch.images) pairs += PairsOver(image, ValidPart(size, kernel));
    if (const double work = pairs * size.width * size.height * cost; work < least) {
      least = work;
      best = size;
    }
  }
  return best;
}

std::vector<TilePair> CutIntoPairs(const PassBatch& batch, Extent valid) {
  std::vector<TilePair> pairs;
  for (int index = 0; index < std::ssize(batch.images); ++index) {
    const int across = DivideUp(batch.images[index].width, valid.width);
    const auto corner = [&](int tile) {
      return int2{tile % across * valid.width, tile / across * valid.height};
    };
    for (int pair = 0; pair < PairsOver(batch.images[index], valid); ++pair) {
      for (int channel = 0; channel < batch.settings.channels; ++channel) {
        pairs.push_back({index,
                         channel,
                         {corner(2 * pair), corner(2 * pair + 1)},
                         batch.images[index].non_finite});
      }
    }
  }
  return pairs;
}

std::size_t CellsIn(Extent size) { return static_cast<std::size_t>(size.width) * size.height; }

int PairsInGroup(Extent size) {
  return static_cast<int>(std::max<std::size_t>(1, kFftGroupCells / CellsIn(size)));
}

// The taps' spectrum, and one group.
std::size_t CellBytes(Extent size) {
  return (1 + PairsInGroup(size)) * CellsIn(size) * sizeof(float2);
}

// What the kernels of a batch share, one after another.
struct Transforms {
  Transforms(const PassBatch& batch, Workspace& workspace)
      : size(ChooseSize(batch)),
        valid(ValidPart(size, batch.kernel())),
        cells_in_pair(CellsIn(size)),
        group(PairsInGroup(size)),
        stream(workspace.stream()),
        pacer(&workspace.pacer()),
        pair_load(kForCell * static_cast<double>(cells_in_pair) /
                  workspace.device().multiprocessors),
        one(FftPlans::OfThisThread().Get(size, 1)),
        many(FftPlans::OfThisThread().Get(size, group)),
        spectrum(reinterpret_cast<float2*>(
            workspace.Temporary(CellBytes(size) + std::max(one.work_bytes(), many.work_bytes())))),
        cells(spectrum + cells_in_pair),
        work(reinterpret_cast<std::byte*>(spectrum) + CellBytes(size)) {}

  // A short last group costs less one by one. Otherwise the cells beyond it are transformed too.
  void Transform(int count, int direction) const {
    if (count * 8 > group) return many.Run(cells, direction, work, stream);
    for (int i = 0; i < count; ++i) one.Run(cells + i * cells_in_pair, direction, work, stream);
  }

  void Correlate(const DeviceBatch& batch, const TilePair* pairs, int total) const {
    pacer->Admit(pair_load);
    PlaceTapsKernel<<<GridOver(size, 1), kThreads, 0, stream>>>(batch, size, spectrum);
    one.Run(spectrum, CUFFT_FORWARD, work, stream);
    for (int first = 0; first < total; first += group) {
      const int count = std::min(group, total - first);
      pacer->Admit(count * pair_load);
      GatherKernel<<<GridOver(size, count), kThreads, 0, stream>>>(batch, pairs + first, size,
                                                                   cells);
      Transform(count, CUFFT_FORWARD);
      MultiplyKernel<<<GridOver(size, count), kThreads, 0, stream>>>(spectrum, size, cells);
      Transform(count, CUFFT_INVERSE);
      ScatterKernel<<<GridOver(valid, count), kThreads, 0, stream>>>(batch, pairs + first, size,
                                                                     valid, cells);
    }
    Check(cudaGetLastError(), "launching a kernel");
  }

  Extent size;
  Extent valid;
  std::size_t cells_in_pair;
  int group;
  cudaStream_t stream;
  Pacer* pacer;
  double pair_load;
  FftPlan one;
  FftPlan many;
  float2* spectrum;
  float2* cells;
  std::byte* work;
};

}  // namespace

Launch PrepareFft(const PassBatch& batch, Workspace& workspace) {
  const Transforms transforms(batch, workspace);
  return ForEachKernel(batch, [&](const PassBatch& part) -> Launch {
    const std::vector<TilePair> pairs = CutIntoPairs(part, transforms.valid);
    return [transforms, table = UploadBatch(part, transforms.valid, workspace, &Kernel::Dense),
            uploaded = workspace.Upload(pairs), count = static_cast<int>(pairs.size())] {
      transforms.Correlate(table, uploaded, count);
    };
  });
}

Launch PrepareFftOrDirect(const PassBatch& batch, Workspace& workspace) {
  int* flags = workspace.Upload(std::vector<int>(batch.images.size()));
  PassBatch flagged = batch;
  for (std::size_t i = 0; i < flagged.images.size(); ++i) flagged.images[i].non_finite = flags + i;
  // A launch may be repeated, on other pixels.
  const Launch clear = [flags, count = batch.images.size(), stream = workspace.stream()] {
    Check(cudaMemsetAsync(flags, 0, count * sizeof(int), stream), "clearing a table");
  };
  return InOrder(
      {clear, PrepareFft(flagged, workspace), PrepareGeneralWhereFlagged(batch, workspace, flags)});
}

// cuFFT's work area is known only once it has a plan. For these sizes it is at most its data again.
std::size_t FftTemporaryBytes(const PassBatch& batch) { return 2 * CellBytes(ChooseSize(batch)); }

}  // namespace sluice::cuda
