#pragma once

#include <algorithm>

#include "kernels/cuda/device/raw_rows.cuh"
#include "kernels/cuda/tensor/march_store.cuh"
#include "kernels/cuda/tensor/mma.cuh"

// For integer images. A block marches down a tall tile, with all its channels, a slab of 16 rows at
// a time. Later slabs arrive while it works. Each warp has one channel of a ribbon of columns, and
// picks its samples out of the raw rows, so that no code depends on the channels or on the width.
namespace sluice::cuda {

constexpr int kSlabsInFlight = 3;

extern __shared__ __align__(16) std::byte march_memory[];

// What an output's window covers, and the columns of a warp.
struct MarchShape {
  int left;
  int above;
  int halo;  // The columns beside a ribbon that a warp reads.
  int lag;   // The rows by which a slab's outputs end above its inputs, and `above`.
  int ribbon;
  int own_bytes = 0;  // Of shared memory, for each warp.
};

// What few of a block's turns need. In registers it would crowd out the sums, or be worked out anew
// in every turn, so it is the first thing in shared memory.
struct MarchedPart {
  Tile tile;
  RawColumns columns;
};

struct March : MarchShape {
  March(const PassSettings& settings, const MarchShape& shape, const Finish& end)
      : MarchShape(shape),
        warps(WarpsOfMarch(settings.channels)),
        tile{warps / settings.channels * ribbon, 0},
        raw(settings, (tile.width + halo) * settings.channels *
                          static_cast<int>(SampleBytes(settings.input_type))),
        finish(end) {}

  [[nodiscard]] constexpr int raw_bytes() const { return kSlabRows * raw.pitch(); }
  [[nodiscard]] constexpr int sums_bytes() const {
    return kSlabRows * PitchOfSums(warps, ribbon) * 4;
  }
  [[nodiscard]] constexpr int shared_bytes() const {
    return static_cast<int>(sizeof(MarchedPart)) + kSlabsInFlight * raw_bytes() + sums_bytes() +
           warps * own_bytes;
  }

  int warps;
  Extent tile;
  RawLayout raw;
  Finish finish;
};

inline bool CanMarch(const PassBatch& batch) {
  return batch.settings.input_type != SampleType::kF32 && batch.settings.channels <= kMarchWarps &&
         batch.AllowsRawRows() && batch.SharesTaps();
}

// Tall tiles repeat fewer rows, and short ones share the work out more evenly.
inline int MarchHeight(const PassBatch& batch, const March& march, const DeviceAttributes& device) {
  constexpr int kTallest = 1088;
  int tallest = 0;
  for (const PassImage& image : batch.images) tallest = std::max(tallest, image.height);
  const auto height_for = [&](int tiles) { return RoundUp(DivideUp(tallest, tiles), kSlabRows); };
  const auto slabs_for = [&](int height) {
    std::int64_t blocks = 0;
    for (const PassImage& image : batch.images) {
      blocks +=
          std::int64_t{DivideUp(image.width, march.tile.width)} * DivideUp(image.height, height);
    }
    const auto in_sm = static_cast<double>(DivideUp(blocks, device.multiprocessors));
    return (DivideUp(height + march.lag, kSlabRows) + kSlabsToStartMarch) *
           (in_sm + kBlocksToEndMarch);
  };
  int best = kSlabRows;
  double fewest = slabs_for(best);
  for (int tiles = DivideUp(tallest, kTallest); height_for(tiles) > kSlabRows;
       tiles += DivideUp(tiles, 4)) {
    if (const double slabs = slabs_for(height_for(tiles)); slabs < fewest) {
      best = height_for(tiles);
      fewest = slabs;
    }
  }
  return best;
}

// `products` is the number of matrix products for 128 outputs.
template <class... Parameters, class... Arguments>
Launch BindMarch(void (*kernel)(DeviceBatch, March, Parameters...), const PassBatch& batch,
                 March march, int products, Workspace& workspace, const Arguments&... arguments) {
  march.tile.height = MarchHeight(batch, march, workspace.device());
  DeviceBatch table = UploadBatch(batch, march.tile, workspace);
  table.end_channel = 1;
  const Block block{dim3(kWarp, march.warps), static_cast<std::size_t>(march.shared_bytes()),
                    batch.settings.channels * (kLightOutput + kInstructionsForProduct * products)};
  return Bind(kernel, block, workspace, table, march, arguments...);
}

// Starts to copy the whole vectors of a slab that lies inside the image. A row's skew comes again
// after 16 rows, so in every slab a thread has the same vectors of the same row: at most kVectors.
template <class Format, int kVectors>
class SlabLoader {
 public:
  __device__ SlabLoader(Format format, const RawLayout& layout, const RawColumns& columns, int top)
      : stride_(2 * format.warps() * kVectorBytes), row_bytes_(columns.row_bytes) {
    const int row = static_cast<int>(ThreadIndex() / (2 * format.warps()));
    const int place = static_cast<int>(ThreadIndex()) * kVectorBytes - row * stride_;
    int x = columns.first - columns.Skew(top + row) + place;
    const int skipped = RoundUp(max(0, 1 - kVectorBytes - x), stride_);
    x += skipped;
    from_ = columns.image + std::int64_t{top + row} * columns.row_bytes + x;
    to_ = row * layout.pitch() + place + skipped;
    bytes_ = min(columns.end, columns.row_bytes) - x;
  }

  __device__ __forceinline__ void Load(std::byte* raw) const {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      CopyVectorIf(i * stride_ < bytes_, raw + to_ + i * stride_, from_ + i * stride_);
    }
  }
  __device__ __forceinline__ void MoveDown() { from_ = Advance(from_, row_bytes_, kSlabRows); }

 private:
  int stride_;
  unsigned row_bytes_;
  const std::byte* from_;
  int to_;
  int bytes_;  // No vector begins after so many.
};

struct Turns {
  // Those whose 16 rows lie between these two, which count from the first turn's first.
  static __device__ Turns Between(int top, int bottom) {
    const int first = DivideUp(max(0, top), kSlabRows);
    return {first, static_cast<unsigned>(max(0, bottom / kSlabRows - first))};
  }
  [[nodiscard]] __device__ bool Has(int turn) const {
    return static_cast<unsigned>(turn - first) < count;
  }

  int first;
  unsigned count;
};

// A warp's part of its block's march.
template <class Format>
class MarchWarp : public Format {
 public:
  using Format::channels;
  using Format::pixel_bytes;
  using Format::sums_pitch;

  // The whole block makes it.
  __device__ MarchWarp(const DeviceBatch& images, const March& march)
      : Format{images},
        march_(march),
        tile_(reinterpret_cast<const MarchedPart*>(march_memory)->tile),
        columns_(reinterpret_cast<const MarchedPart*>(march_memory)->columns),
        memory_(march_memory + sizeof(MarchedPart)),
        channel_(static_cast<int>(threadIdx.y) % channels()),
        column_(static_cast<int>(threadIdx.y) / channels() * Format::kRibbon) {
    const Tile tile = FindTile(images, march.tile);
    if (ThreadIndex() == 0) {
      *reinterpret_cast<MarchedPart*>(march_memory) = {
          tile,
          {tile.input, tile.width * pixel_bytes(), tile.height,
           (tile.x - march.left) * pixel_bytes(),
           (tile.right - march.left + march.halo) * pixel_bytes()}};
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ const Tile& tile() const { return tile_; }
  [[nodiscard]] __device__ int channel() const { return channel_; }
  [[nodiscard]] __device__ int x() const { return tile_.x + column_; }
  [[nodiscard]] __device__ std::byte* own_memory() const {
    return raw_rows() + kSlabsInFlight * march_.raw_bytes() + threadIdx.y * march_.own_bytes;
  }

  // Where a sample of the warp's window is in a slab's rows.
  [[nodiscard]] __device__ int InputAt(int column, int row) const {
    return row * march_.raw.pitch() + columns_.Skew(tile_.y - march_.above + row) +
           (column_ + column) * pixel_bytes() + channel_ * march_.raw.sample_bytes;
  }
  // Where a sum of its ribbon goes.
  [[nodiscard]] __device__ float* SumAt(int column, int row) const {
    return sums() + row * sums_pitch() + 4 -
           HeadOf(tile_.width * channels(), tile_.y - march_.lag + row) +
           (column_ + column) * channels() + channel_;
  }

  // Calls `add(index, rows)` with each slab of input, and stores the sums that it leaves.
  template <bool kWeighted, int kMostHalo, class AddSlab>
  __device__ __forceinline__ void Run(AddSlab add) const {
    constexpr int kVectors =
        (Format::kRibbon + kMostHalo) * sizeof(typename Format::Sample) / 32 + 1;
    // In each turn the block loads the rows of one slab, and stores those of an earlier one.
    const auto ahead = [&](int turn) { return tile_.y - march_.above + turn * kSlabRows; };
    const auto top = [&](int turn) {
      return tile_.y - march_.lag + (turn - kSlabsInFlight) * kSlabRows;
    };
    SlabLoader<Format, kVectors> loader({this->batch}, march_.raw, columns_, ahead(0));
    SlabStorer<Format, kWeighted> storer({this->batch}, tile_, top(0), march_.finish, sums());
    const int slabs = DivideUp(tile_.bottom - tile_.y + march_.lag, kSlabRows);
    const Turns loads_inside =
        Turns::Between(-ahead(0), min(slabs * kSlabRows, columns_.RowsOfWholeVectors() - ahead(0)));
    const Turns stores_whole =
        Turns::Between(tile_.y - top(0), march_.finish.absolute ? 0 : tile_.bottom - top(0));
    const int first_slab = x() < tile_.right ? kSlabsInFlight : slabs + kSlabsInFlight;
    const bool has_edges = columns_.HasEdges();
    const bool has_ends = storer.HasEnds();
    int slot = 0;
#pragma unroll 1
    for (int turn = 0; turn < slabs + kSlabsInFlight; ++turn) {
      std::byte* raw = raw_rows() + slot;
      if (turn >= first_slab) add(turn - kSlabsInFlight, raw);
      __pipeline_wait_prior(kSlabsInFlight - 2);
      __syncthreads();
      if (loads_inside.Has(turn)) {
        loader.Load(raw);
      } else if (turn < slabs) {
        LoadRawVectors(march_.raw, RawColumns(columns_), ahead(turn), kSlabRows, raw);
      }
      __pipeline_commit();
      if (stores_whole.Has(turn)) {
        storer.StoreWholeSlab();
      } else if (top(turn) + kSlabRows > tile_.y) {
        storer.StoreRowByRow(top(turn));
      }
      if (has_ends) storer.StoreEnds(top(turn));
      slot = slot == (kSlabsInFlight - 1) * march_.raw_bytes() ? 0 : slot + march_.raw_bytes();
      if (const int next = turn + 1 - kSlabsInFlight; has_edges && next >= 0 && next < slabs) {
        DrawEdges<typename Format::Sample>(march_.raw, RawColumns(columns_), ahead(next), kSlabRows,
                                           raw_rows() + slot);
      }
      __syncthreads();
      loader.MoveDown();
      storer.MoveDown();
    }
  }

 private:
  [[nodiscard]] __device__ float* sums() const { return reinterpret_cast<float*>(memory_); }
  [[nodiscard]] __device__ std::byte* raw_rows() const {
    return memory_ + kSlabRows * sums_pitch() * 4;
  }

  const March& march_;
  const Tile& tile_;
  const RawColumns& columns_;
  std::byte* memory_;
  int channel_;
  int column_;
};

}  // namespace sluice::cuda
