// Both passes of a resize in one launch, with the division by alpha, a crop and tones after them.
// What the crop discards is not computed. Tones before it are a table of the levels of u8.
//
// Down, a thread has four samples of eight rows of outputs, so each input that it loads serves them
// all. Those sums go to shared memory. Across, a thread has one sample of the same eight rows.

#include <algorithm>
#include <cmath>
#include <utility>

#include "common/plan/plan.h"
#include "kernels/cuda/device/planes.cuh"
#include "kernels/cuda/linear/forms.h"
#include "kernels/cuda/linear/resampling_tables.h"
#include "kernels/cuda/point/tone_list.h"

namespace sluice::cuda {
namespace {

constexpr int kWarps = 8;
constexpr int kThreads = kWarp * kWarps;
constexpr int kRows = 8;
// What a tile can read.
constexpr int kInputSamples = 4 * kThreads;
constexpr int kInputRows = 384;
constexpr std::size_t kLongestRow = 1 << 23;  // In bytes, so that 32 bits count those of a tile.
constexpr int kNarrowestTile = 4;
constexpr int kRowsInFlight = 4;

struct ResizedImage {
  ResamplingTable down;
  ResamplingTable across;
};

struct Resize {
  const ResizedImage* images;
  Extent tile;
  bool resolves;
  AlphaResolve resolve;
  const float* levels;  // As UploadByteTable gives them, or null.
  ToneList after;
};

// The inputs that each `lanes` neighbouring lanes read. A run that meets an input exactly is
// shorter than those beside it, so the first and the last need not be the outermost.
__device__ __forceinline__ Interval Enclosing(Interval run, int lanes) {
  int first = run.first;
  int end = run.end();
  for (int step = lanes / 2; step > 0; step /= 2) {
    first = min(first, __shfl_xor_sync(kWholeWarp, first, step));
    end = max(end, __shfl_xor_sync(kWholeWarp, end, step));
  }
  return {first, end - first};
}

// Such samples are taken as the denormal floats that their bits are, and the weights make up for
// it.
template <class T, bool kPremultiply>
constexpr bool kReadsDenormals = std::is_unsigned_v<T> && !kPremultiply;

// Four samples, as they are in memory.
template <class T>
struct alignas(4 * sizeof(T)) Four {
  unsigned words[sizeof(T)];

  // An integer becomes the low bits of a float, which is quicker than to convert it.
  template <bool kPremultiply>
  [[nodiscard]] __device__ __forceinline__ float At(int i) const {
    const unsigned word = words[i * sizeof(T) / 4];
    const unsigned bytes = sizeof(T) == 1 ? 0x7440 + i : 0x7410 + i % 2 * 0x22;
    constexpr unsigned kBias = std::is_signed_v<T> ? 0x8000 : 0;
    if constexpr (std::is_same_v<T, float>) return __uint_as_float(word);
    if constexpr (kReadsDenormals<T, kPremultiply>)
      return __uint_as_float(__byte_perm(word, 0, bytes));
    return __uint_as_float(__byte_perm(word ^ kBias * 0x10001, 0x4b000000, bytes)) -
           (0x1p23F + kBias);
  }
};

// The words that hold four samples, wherever those begin. They are shifted only when they are used,
// as that waits for the loads.
template <class T>
struct SkewedFour {
  // `at` and `last` are in bytes from `base`. No word after `last` is read.
  __device__ __forceinline__ SkewedFour(const std::byte* base, unsigned at, unsigned last)
      : skew(at) {
    for (std::size_t i = 0; i <= sizeof(T); ++i) {
      const unsigned word = min(at / 4 + static_cast<unsigned>(i), last / 4);
      words[i] = i < 4 ? __ldg(reinterpret_cast<const unsigned*>(Advance(base, word, 4))) : 0;
    }
  }
  SkewedFour() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): it stands in for a Four
  __device__ __forceinline__ operator Four<T>() const {
    Four<T> four;
    for (std::size_t i = 0; i < sizeof(T); ++i) {
      four.words[i] = sizeof(T) == 4 ? words[i] : __funnelshift_r(words[i], words[i + 1], 8 * skew);
    }
    return four;
  }

  unsigned words[sizeof(T) + 1];
  unsigned skew;
};

// Outside its run a weight is zero. For floats it is NaN, and left out: zero would spread a NaN.
template <class T>
__device__ __forceinline__ void AddRow(const float (&values)[4], const float* row_weights,
                                       float (*sums)[4]) {
  float weights[kRows / 2];
  ReadVectors(row_weights, weights);
#pragma unroll
  for (int r = 0; r < kRows / 2; ++r) {
    if (std::is_same_v<T, float> && isnan(weights[r])) continue;
    for (int i = 0; i < 4; ++i) sums[r][i] = fmaf(weights[r], values[i], sums[r][i]);
  }
}

// The rows of input, counted from the tile's first, and those that half of its outputs read.
struct InputRows {
  int count;
  int upper_end;
  int lower_first;
};

// `read(row)` gives the thread's four samples, and `value_of(four, i)` one of them as a float.
template <class T, bool kPremultiply, class ReadRow, class ValueOf>
__device__ __forceinline__ void SumDown(ReadRow read, ValueOf value_of, InputRows rows,
                                        const float* weights, int channels,
                                        float (&sums)[kRows][4]) {
  decltype(read(0)) ahead[kRowsInFlight];
#pragma unroll
  for (int i = 0; i < kRowsInFlight; ++i) ahead[i] = read(min(i, rows.count - 1));
#pragma unroll 1
  for (int top = 0; top < rows.count; top += kRowsInFlight, weights += kRowsInFlight * kRows) {
    float values[kRowsInFlight][4];
#pragma unroll
    for (int row = 0; row < kRowsInFlight; ++row) {
      float (&four)[4] = values[row];
      const Four<T> samples = ahead[row];
      for (int i = 0; i < 4; ++i) four[i] = value_of(samples, i);
      ahead[row] = read(min(top + kRowsInFlight + row, rows.count - 1));
      if constexpr (kPremultiply) {
        four[0] *= channels == 2 ? four[1] : four[3];
        four[1] *= channels == 2 ? 1 : four[3];
        four[2] *= four[3];
      }
    }
#pragma unroll
    for (int first = 0; first < kRows; first += kRows / 2) {
      if (first == 0 ? top >= rows.upper_end : top + kRowsInFlight <= rows.lower_first) continue;
#pragma unroll
      for (int row = 0; row < kRowsInFlight; ++row) {
        AddRow<T>(values[row], weights + row * kRows + first, sums + first);
      }
    }
  }
}

// `between` begins with the sample `first` of the input's rows.
__device__ __forceinline__ void StoreAcross(const DeviceBatch& batch, const Tile& tile,
                                            const Resize& resize, const ResamplingTable& table,
                                            const float* between, int first) {
  const int channels = batch.channels;
  const int count = (tile.right - tile.x) * channels;
#pragma unroll 1
  for (int own = static_cast<int>(ThreadIndex()); own < RoundUp(count, kWarp); own += kThreads) {
    const int sample = tile.x * channels + min(own, count - 1);
    const int x = sample / channels;
    const int channel = sample - x * channels;
    const Interval run = table.runs[x];
    const float* weights = table.weights + static_cast<std::size_t>(x) * table.pitch;
    const float* inputs = between + (run.first * channels + channel - first);
    float sums[kRows] = {};
#pragma unroll 2
    for (int i = 0; i < run.count; ++i, inputs += channels) {
      const float weight = __ldg(weights + i);
      for (int r = 0; r < kRows; ++r) sums[r] = fmaf(weight, inputs[r * kInputSamples], sums[r]);
    }
    if (resize.resolves) {
      for (float& sum : sums) {
        const float alpha = __shfl_sync(kWholeWarp, sum, channels - 1, channels);
        sum = channel == channels - 1 ? resize.resolve.Alpha(alpha)
                                      : resize.resolve.Colour(sum, alpha, batch.output_type);
      }
    }
    if (own >= count) continue;
    resize.after.Apply(channel, sums, kRows);
    WithType(batch.output_type, [&](auto type) {
      using T = decltype(type);
      const std::size_t row = static_cast<std::size_t>(tile.width) * channels;
      T* to = reinterpret_cast<T*>(tile.output) + tile.y * row + sample;
#pragma unroll
      for (int r = 0; r < kRows; ++r) {
        if (tile.y + r < tile.bottom) *Advance(to, r, row * sizeof(T)) = Narrow<T>(sums[r]);
      }
    });
  }
}

template <class T, bool kPremultiply, bool kAligned, bool kTabled = false>
__global__ void __launch_bounds__(kThreads, sizeof(T) == 1 && kAligned ? 4 : 3)
    ResizeKernel(const __grid_constant__ DeviceBatch batch, const __grid_constant__ Resize resize) {
  constexpr bool kDenormals = kReadsDenormals<T, kPremultiply> && !kTabled;
  constexpr float kWeightScale = kDenormals ? 0x1p120F : 1;
  constexpr float kNoWeight = std::is_same_v<T, float> ? kNaN : 0;
  constexpr float kSumScale = kDenormals ? 0x1p29F : 1;
  __shared__ float levels[kTabled ? kMostTabledChannels * kByteLevels : 1];
  __shared__ alignas(16) float weights[kInputRows * kRows];
  __shared__ alignas(16) float between[kRows * kInputSamples];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, resize.tile);
  const auto& [down, across] = resize.images[tile.image];
  const int thread = static_cast<int>(ThreadIndex());
  const int y = min(tile.y + thread % kRows, tile.bottom - 1);
  const Interval run = down.runs[y];
  const Interval half = Enclosing(run, kRows / 2);
  const Interval rows = Enclosing(half, kRows);
  const InputRows halves{rows.count, __shfl_sync(kWholeWarp, half.end(), 0) - rows.first,
                         __shfl_sync(kWholeWarp, half.first, kRows / 2) - rows.first};
  // Only single outputs have short runs, so those near the ends of the tile reach furthest.
  const int lane = static_cast<int>(threadIdx.x);
  const int x = lane < kWarp / 2 ? min(tile.x + lane, tile.right - 1)
                                 : max(tile.right + lane - kWarp, tile.x);
  const Interval columns = Enclosing(across.runs[x], kWarp);
#pragma unroll 1
  for (int i = thread; i < RoundUp(rows.count, kRowsInFlight) * kRows; i += kThreads) {
    const int at = rows.first + i / kRows - run.first;
    weights[i] = at >= 0 && at < run.count
                     ? down.weights[static_cast<std::size_t>(y) * down.pitch + at] * kWeightScale
                     : kNoWeight;
  }
  for (int i = thread; kTabled && i < batch.channels * kByteLevels; i += kThreads)
    levels[i] = resize.levels[i];
  __syncthreads();

  const int first = columns.first * batch.channels / 4 * 4;
  if (const int own = first + 4 * thread; own < columns.end() * batch.channels) {
    const unsigned pitch = down.input_row * sizeof(T);
    const unsigned skew = rows.first * pitch % sizeof(Four<T>);
    const std::byte* top = Advance(tile.input, rows.first, pitch) - skew;
    const auto at = [&](int row) {
      return row * pitch + skew + own * static_cast<unsigned>(sizeof(T));
    };
    const auto read = [&](int row) {
      if constexpr (kAligned) {
        return *reinterpret_cast<const Four<T>*>(Advance(top, at(row), 1));
      } else {
        return SkewedFour<T>(top, at(row), skew + rows.count * pitch - 1);
      }
    };
    [[maybe_unused]] const float* tables[4];
    for (int i = 0; kTabled && i < 4; ++i)
      tables[i] = levels + (own + i) % batch.channels * kByteLevels;
    const auto value_of = [&](const Four<T>& four, int i) {
      return kTabled ? tables[i][four.words[0] >> 8 * i & 0xff] : four.template At<kPremultiply>(i);
    };
    float sums[kRows][4] = {};
    SumDown<T, kPremultiply>(read, value_of, halves, weights, batch.channels, sums);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      for (float& sum : sums[r]) sum *= kSumScale;
      WriteVector(between + r * kInputSamples + 4 * thread, sums[r]);
    }
  }
  __syncthreads();
  StoreAcross(batch, tile, resize, across, between, first);
}

const Resample* ResampleAlong(Axis axis, const PassBatch& pass) {
  const auto* resample = std::get_if<Resample>(&pass.pass->operation);
  return resample != nullptr && resample->axis == axis ? resample : nullptr;
}

// The widest tile whose inputs fit, evened out for the first image. Zero where there is none.
int TileWidth(std::span<const PassBatch> passes) {
  const int channels = passes[0].settings.channels;
  double widest = DivideUp(kInputSamples, channels);
  for (std::size_t i = 0; i < passes[0].images.size(); ++i) {
    const Resampling down = ResampleAlong(Axis::kY, passes[0])->Between(passes[0].images[i].inputs);
    const Resampling across =
        ResampleAlong(Axis::kX, passes[1])->Between(passes[1].images[i].inputs);
    if (std::max(down.Support(), across.Support()) >= kTapsInPlainSum ||
        down.outputs.gap + across.outputs.gap > 0 ||
        down.Support() + (kRows - 1) * down.step() + 1 > kInputRows ||
        passes[0].images[i].inputs.input.row_bytes() > kLongestRow) {
      return 0;
    }
    const int pixels = (kInputSamples - 3) / channels;
    widest = std::min(widest, 1 + (pixels - across.Support() - 1) / across.step());
  }
  if (widest < kNarrowestTile) return 0;
  const int width = passes[1].images.front().width;
  const int evened = DivideUp(width, DivideUp(width, static_cast<int>(widest)));
  return std::max(evened, static_cast<int>(widest) / 2);
}

template <class T>
auto* KernelFor(bool premultiply, bool aligned) {
  if (premultiply) return ResizeKernel<T, true, false>;
  return aligned ? ResizeKernel<T, false, true> : ResizeKernel<T, false, false>;
}

// The passes of one launch.
struct ResizePasses {
  explicit ResizePasses(std::span<const PassBatch> passes) {
    const auto take = [&](std::size_t count) {
      return std::exchange(passes, passes.subspan(count)).first(count);
    };
    const auto take_one = [&]<class Kind>(std::type_identity<Kind> /*kind*/) {
      const bool next =
          !passes.empty() && std::holds_alternative<Kind>(passes.front().pass->operation);
      return next ? take(1).data() : nullptr;
    };
    const std::size_t all = passes.size();
    const PassSettings& input = passes.front().settings;
    const bool pairs_or_fours = input.channels == 2 || input.channels == 4;
    if (input.input_type == SampleType::kU8 && input.channels <= kMostTabledChannels)
      before = take(CountTones(passes));
    if (passes.size() < 2) return;
    const Resample* down = ResampleAlong(Axis::kY, passes[0]);
    const Resample* across = ResampleAlong(Axis::kX, passes[1]);
    if (down == nullptr || across == nullptr || across->premultiply ||
        (down->premultiply && !pairs_or_fours) || TileWidth(passes) == 0)
      return;
    axes = take(2);
    if (pairs_or_fours) resolve = take_one(std::type_identity<AlphaResolve>());
    crop = take_one(std::type_identity<Crop>());
    after = take(CountTones(passes));
    count = all - passes.size();
  }

  std::span<const PassBatch> before;
  std::span<const PassBatch> axes;
  const PassBatch* resolve = nullptr;
  const PassBatch* crop = nullptr;
  std::span<const PassBatch> after;
  std::size_t count = 0;  // Zero where they are no such resize.
};

ResamplingTable From(int first, ResamplingTable table) {
  table.runs += first;
  table.weights += std::size_t{1} * first * table.pitch;
  return table;
}

}  // namespace

std::size_t CountResize(std::span<const PassBatch> passes) { return ResizePasses(passes).count; }

Launch PrepareResize(std::span<const PassBatch> passes, Workspace& workspace) {
  const ResizePasses parts(passes);
  const std::vector<ResamplingTable> down = UploadResamplingTables(parts.axes[0], workspace);
  const std::vector<ResamplingTable> across = UploadResamplingTables(parts.axes[1], workspace);
  std::vector<ResizedImage> images(down.size());
  for (std::size_t i = 0; i < images.size(); ++i) {
    const PassImage& resized = parts.axes[1].images[i];
    const Rect kept = parts.crop != nullptr ? std::get<Crop>(parts.crop->images[i].pass->operation)
                                                  .Source({resized.width, resized.height})
                                            : Rect{};
    images[i] = {From(kept.y, down[i]), From(kept.x, across[i])};
  }
  const bool premultiply = ResampleAlong(Axis::kY, parts.axes[0])->premultiply;
  const Resize resize{workspace.Upload(images),
                      {TileWidth(parts.axes), kRows},
                      parts.resolve != nullptr,
                      parts.resolve != nullptr
                          ? std::get<AlphaResolve>(parts.resolve->pass->operation)
                          : AlphaResolve{},
                      parts.before.empty() ? nullptr : UploadByteTable(parts.before, workspace),
                      UploadTones(parts.after, workspace)};

  const bool aligned = std::ranges::all_of(
      down, [](const ResamplingTable& table) { return table.input_row % 4 == 0; });
  const SampleType type = passes[0].settings.input_type;
  auto* kernel = KernelFor<float>(premultiply, aligned);
  if (type == SampleType::kU8) kernel = KernelFor<std::uint8_t>(premultiply, aligned);
  if (type == SampleType::kU16) kernel = KernelFor<std::uint16_t>(premultiply, aligned);
  if (type == SampleType::kI16) kernel = KernelFor<std::int16_t>(premultiply, aligned);
  if (resize.levels != nullptr) {
    kernel = premultiply ? ResizeKernel<std::uint8_t, true, false, true>
                         : ResizeKernel<std::uint8_t, false, false, true>;
  }
  DeviceBatch table = UploadBatch(Joined(passes), resize.tile, workspace);
  table.end_channel = 1;
  const int rows = std::ranges::max(down, {}, &ResamplingTable::pitch).pitch;
  const double instructions = 8.0 * rows * kInputSamples / resize.tile.width;
  return Bind(kernel, {dim3(kWarp, kWarps), 0, kLightOutput * table.channels + instructions},
              workspace, table, resize);
}

}  // namespace sluice::cuda
