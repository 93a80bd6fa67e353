// Filters that look at each sample of a window: the bilateral one, and medians and extrema of any
// size. A tile's input is in shared memory where it fits. Otherwise it is read from the image, here
// for a thin window and in large_windows.cu for any other.

#include "kernels/cuda/device/planes.cuh"
#include "kernels/cuda/nonlinear/windows.cuh"

namespace sluice::cuda {
namespace {

constexpr int kWindowWarps = 8;
constexpr Extent kWindowTile{kWarp, 32};
// The instructions for a sample from the image, and the most of those for one output.
constexpr double kForGlobalRead = 60;
constexpr double kMostGlobalReads = 16384;

struct Neighbours {
  int left;
  int top;
  const int* reaches;  // Footprint::Reaches.
  int planes;          // The channels that a block may keep in shared memory, perhaps none.

  [[nodiscard]] constexpr int pitch() const { return kWindowTile.width + 2 * left; }
  [[nodiscard]] constexpr int floats() const { return pitch() * (kWindowTile.height + 2 * top); }

  template <class Visit>
  __device__ __forceinline__ void ForEach(Visit visit) const {
    for (int dy = -top; dy <= top; ++dy) {
      const int reach = __ldg(reaches + abs(dy));
      for (int dx = -reach; dx <= reach; ++dx) visit(dx, dy);
    }
  }
};

__device__ __noinline__ float SampleOfChannel(const DeviceBatch& batch, Tile tile, int x, int y,
                                              int channel) {
  tile.channel += channel;
  return Sample(batch, tile, x, y);
}

// Calls `filter(x, y, read)` for each of the thread's outputs. `read(dx, dy, c)` is `prepare` of
// the neighbour's sample, `c` channels after the block's own.
template <int kChannels, class Convert, class Filter>
__device__ __forceinline__ void ForEachOutput(const DeviceBatch& batch, const Tile& tile,
                                              const Neighbours& window, Convert prepare,
                                              Filter filter) {
  extern __shared__ float window_planes[];
  const int lane = static_cast<int>(threadIdx.x);
  const int rows = tile.bottom - tile.y;
  if (window.planes > 0) {
    for (int y = static_cast<int>(threadIdx.y); y < rows + 2 * window.top; y += kWindowWarps) {
      for (int x = lane; x < tile.right - tile.x + 2 * window.left; x += kWarp) {
        Tile channel = tile;
#pragma unroll 1
        for (int c = 0; c < kChannels; ++c, ++channel.channel) {
          window_planes[c * window.floats() + y * window.pitch() + x] =
              prepare(Sample(batch, channel, tile.x - window.left + x, tile.y - window.top + y));
        }
      }
    }
    __syncthreads();
  }
  const int x = tile.x + lane;
  for (int row = static_cast<int>(threadIdx.y); row < rows && x < tile.right; row += kWindowWarps) {
    const int y = tile.y + row;
    const float* centre = window_planes + (row + window.top) * window.pitch() + lane + window.left;
    if (window.planes > 0) {
      filter(x, y, [&](int dx, int dy, int c = 0) {
        return centre[c * window.floats() + dy * window.pitch() + dx];
      });
    } else {
      filter(x, y, [&](int dx, int dy, int c = 0) {
        return prepare(SampleOfChannel(batch, tile, x + dx, y + dy, c));
      });
    }
  }
}

__device__ float AsItIs(float value) { return value; }

__global__ void ExtremumKernel(const __grid_constant__ DeviceBatch batch, const Neighbours window,
                               const bool maximum) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kWindowTile);
  ForEachOutput<1>(batch, tile, window, AsItIs, [&](int x, int y, auto read) {
    float best = read(0, 0);
    window.ForEach([&](int dx, int dy) { best = MoreExtreme(best, read(dx, dy), maximum); });
    Write(tile.output, batch.output_type, SampleIndex(batch, tile, x, y), best);
  });
}

// Finds the median's key bit by bit, by counting the keys below each guess.
__global__ void MedianKernel(const __grid_constant__ DeviceBatch batch, const Neighbours window,
                             const Keys keys, const Ranking ranking) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kWindowTile);
  const auto to_key = [&](float value) { return __uint_as_float(keys.Of(value)); };
  ForEachOutput<1>(batch, tile, window, to_key, [&](int x, int y, auto read) {
    const auto count_below = [&](unsigned key) {
      int count = 0;
      window.ForEach([&](int dx, int dy) { count += __float_as_uint(read(dx, dy)) < key; });
      return count;
    };
    const int all = (2 * window.left + 1) * (2 * window.top + 1);
    const int present = keys.bits < 32 ? all : count_below(Keys::kOfNaN);
    const float median = MedianOf(keys, present, all, ranking, [&](int rank) {
      unsigned key = 0;
      for (unsigned bit = 1U << (keys.bits - 1); bit != 0; bit >>= 1) {
        if (count_below(key | bit) <= rank) key |= bit;
      }
      return key;
    });
    Write(tile.output, batch.output_type, SampleIndex(batch, tile, x, y), median);
  });
}

// Sums the differences from the centre, which are small where their weight is not.
template <int kChannels, bool kSkipsNaN>
__device__ __forceinline__ void Smooth(const DeviceBatch& batch, const Tile& tile,
                                       const Neighbours& window, const Falloff& falloff) {
  ForEachOutput<kChannels>(batch, tile, window, AsItIs, [&](int x, int y, auto read) {
    float centre[kChannels];
    float sums[kChannels + 1] = {};
    for (int c = 0; c < kChannels; ++c) centre[c] = read(0, 0, c);
    for (int dy = -window.top; dy <= window.top; ++dy) {
      const int reach = __ldg(window.reaches + abs(dy));
      const float down = static_cast<float>(dy) * falloff.space;
      float row[kChannels + 1] = {};
      auto column = static_cast<float>(-reach);  // Converting dx would cost as much as the power.
#pragma unroll 2
      for (int dx = -reach; dx <= reach; ++dx, ++column) {
        float differences[kChannels];
        float distance = -0.0F;  // Adding to this is free.
        for (int c = 0; c < kChannels; ++c) {
          differences[c] = read(dx, dy, c) - centre[c];
          distance += fabsf(differences[c]);
        }
        if (kSkipsNaN && isnan(distance)) continue;
        distance *= falloff.color;
        const float across = column * falloff.space;
        const float weight =
            PowerOfTwo(-fmaf(distance, distance, fmaf(across, across, down * down)));
        for (int c = 0; c < kChannels; ++c) row[c] = fmaf(weight, differences[c], row[c]);
        row[kChannels] += weight;
      }
      for (int c = 0; c <= kChannels; ++c) sums[c] += row[c];
    }
    for (int c = 0; c < kChannels; ++c) {
      Write(tile.output, batch.output_type, SampleIndex(batch, tile, x, y) + c,
            centre[c] + sums[c] / sums[kChannels]);
    }
  });
}

template <bool kSkipsNaN>
__global__ void BilateralKernel(const __grid_constant__ DeviceBatch batch, const Neighbours window,
                                const Falloff falloff) {
  const int channel = ChannelIndex(batch);
  const bool joint = Bilateral::IsJoint(channel, batch.channels, kSkipsNaN);
  if (!HasTile(batch) || (joint && channel > 0)) return;
  const Tile tile = FindTile(batch, kWindowTile);
  joint ? Smooth<3, kSkipsNaN>(batch, tile, window, falloff)
        : Smooth<1, kSkipsNaN>(batch, tile, window, falloff);
}

// How a kernel goes over its window.
struct Reading {
  [[nodiscard]] std::size_t shared_bytes() const {
    return sizeof(float) * planes * (kWindowTile.width + footprint.width - 1) *
           (kWindowTile.height + footprint.height - 1);
  }
  [[nodiscard]] bool Fits(const Workspace& workspace) const {
    return shared_bytes() <= workspace.device().shared_bytes;
  }
  [[nodiscard]] double reads() const { return footprint.bounds().area() * passes; }
  [[nodiscard]] bool IsLarge(const Workspace& workspace) const {
    return !Fits(workspace) && reads() * planes > kMostGlobalReads;
  }

  Footprint footprint;
  double instructions;  // For a sample from shared memory.
  int passes = 1;
  int planes = 1;
};

template <class... Parameters, class... Arguments>
Launch BindWindow(void (*kernel)(DeviceBatch, Neighbours, Parameters...), const PassBatch& batch,
                  const Reading& reading, Workspace& workspace, const Arguments&... arguments) {
  const bool fits = reading.Fits(workspace);
  const Footprint& footprint = reading.footprint;
  const Neighbours window{footprint.width / 2, footprint.height / 2,
                          workspace.Upload(footprint.Reaches()), fits ? reading.planes : 0};
  const Block block{
      dim3(kWarp, kWindowWarps), fits ? reading.shared_bytes() : 0,
      kLightOutput + reading.reads() * (reading.instructions + (fits ? 0 : kForGlobalRead))};
  return Bind(kernel, block, workspace, UploadBatch(batch, kWindowTile, workspace), window,
              arguments...);
}

}  // namespace

Launch PrepareDirectExtremum(const Extremum& extremum, const PassBatch& batch,
                             Workspace& workspace) {
  const Reading reading{.footprint = extremum.window, .instructions = 10};
  if (reading.IsLarge(workspace)) return PrepareLargeExtremum(extremum, batch, workspace);
  return BindWindow(ExtremumKernel, batch, reading, workspace, extremum.maximum);
}

Launch PrepareCountingMedian(const Median& median, const PassBatch& batch, Workspace& workspace) {
  const Keys keys = KeysOf(batch.settings.input_type);
  const Reading reading{.footprint = median.window,
                        .instructions = 4,
                        .passes = keys.bits * (median.ranking.skips_nan ? 2 : 1)};
  if (reading.IsLarge(workspace)) return PrepareLargeMedian(median, batch, workspace);
  return BindWindow(MedianKernel, batch, reading, workspace, keys, median.ranking);
}

Launch PrepareBilateral(const Bilateral& bilateral, const PassBatch& batch, Workspace& workspace) {
  const bool joint = Bilateral::IsJoint(0, batch.settings.channels, bilateral.skips_nan);
  const Reading reading{.footprint = bilateral.window, .instructions = 12, .planes = joint ? 3 : 1};
  if (reading.IsLarge(workspace)) return PrepareLargeBilateral(bilateral, batch, workspace);
  return BindWindow(bilateral.skips_nan ? BilateralKernel<true> : BilateralKernel<false>, batch,
                    reading, workspace, FalloffOf(bilateral));
}

}  // namespace sluice::cuda
