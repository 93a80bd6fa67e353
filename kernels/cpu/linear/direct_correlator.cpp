#include "kernels/cpu/linear/direct_correlator.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "kernels/cpu/linear/filtered_rows.h"
#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/window_rows.h"

namespace sluice::cpu {
namespace {

// Both of its passes fit the registers.
bool IsSmallSeparable(const Kernel& kernel, SampleType input) {
  return kernel.separable() && HasSmallSeparableLoop(kernel.width(), kernel.height()) &&
         (kernel.width() == 3 || input != SampleType::kU8);  // There, paired bytes are quicker.
}

std::size_t PaddedSamples(const Kernel& kernel, const Rect& tile, const Shape& shape) {
  return Samples(tile.width + kernel.width() - 1, shape);
}

std::size_t RingSamples(const Kernel& kernel, const Rect& tile, const Shape& shape) {
  return TakesTwoPasses(kernel) ? Samples(tile.width, shape) : PaddedSamples(kernel, tile, shape);
}

Store StoreFor(const Target& output, const Rect& tile) {
  if (output.shape.type == SampleType::kU8) return Store::kBytes;
  // Such an image will have left the cache before anyone reads it.
  constexpr std::size_t kUncachedFloats = 2 << 20;
  const std::size_t pitch = output.stride / sizeof(float);
  const std::size_t starts = reinterpret_cast<std::uintptr_t>(output.At(tile.x, tile.y)) |
                             (pitch | Samples(tile.width, output.shape)) * sizeof(float);
  // At such a stride, rows that are written in halves of lines push each other out of the buffers.
  const bool collide = output.stride % 2048 == 0 && FloatLanes() < 16;
  return starts % kCacheLine == 0 && !collide && pitch * output.held.height >= kUncachedFloats
             ? Store::kFloatsPastCache
             : Store::kFloats;
}

OutputRows AsOutput(const Sums& sums) {
  OutputRows out;
  std::ranges::transform(sums, out.rows.begin(),
                         [](float* row) { return reinterpret_cast<std::byte*>(row); });
  return out;
}

// A span of columns, for kRowsAtOnce rows of a tile.
struct Stretch {
  std::span<const float* const> rows;
  std::span<const float* const> new_rows;  // Those that the stretch above did not have.
  std::size_t count;
  Prefetch ahead;
};

// Takes a correlation's sums down a tile, and to the output.
struct Descent {
  // `window` gives the rows. `correlate(stretch, part, out)` sums a part of `terms`, of at most
  // `most`.
  template <class Window, class Correlate>
  void Run(Window window, const Rect& terms, int most, const Correlate& correlate) const {
    const Target& output = images.output;
    const SampleType type = output.shape.type;
    SumWriter writer(correlation.epilogue, images, tile);
    // Such sums go from the registers to the output.
    const bool plain = (type == SampleType::kF32 || type == SampleType::kU8) &&
                       correlation.epilogue == Epilogue{} && terms.area() <= most &&
                       writer.count() >= kSlack;
    const Store store = StoreFor(output, tile);
    FloatRows memory(kRowsAtOnce, writer.count());
    for (int y = 0; y < tile.height; y += kRowsAtOnce) {
      const int rows = std::min(kRowsAtOnce, tile.height - y);
      const int end = y + rows + correlation.kernel->height() - 1;
      const bool direct = plain && rows == kRowsAtOnce;
      window.MoveTo(y, end,
                    [&](std::span<const float* const> under, std::size_t at, std::size_t count) {
                      const Stretch stretch{under, under.first(end - y).last(y == 0 ? end : rows),
                                            count, padded.RowsFrom(end, kRowsAtOnce, at)};
                      if (direct) {
                        OutputRows out{.store = store};
                        for (int i = 0; i < rows; ++i)
                          out.rows[i] = output.At(tile.x, tile.y + y + i) + at * SampleBytes(type);
                        return correlate(stretch, terms, out);
                      }
                      Sums sums{};
                      for (int i = 0; i < kRowsAtOnce; ++i) sums[i] = memory[i] + at;
                      SumInParts(terms, most, kRowsAtOnce, count, sums,
                                 [&](const Rect& part, const Sums& out) {
                                   correlate(stretch, part, AsOutput(out));
                                 });
                    });
      for (int i = 0; i < rows && !direct; ++i) writer.Store(y + i, memory[i]);
    }
    if (store == Store::kFloatsPastCache) hwy::FlushStream();
  }

  const Correlation& correlation;
  const PaddedTile& padded;
  const Operands& images;
  const Rect& tile;
};

}  // namespace

int LongestTileRow(const Kernel& kernel) {
  constexpr int kCachedFloats = 48 << 10;  // A part of any second cache.
  constexpr int kStep = 256;
  return std::clamp(kCachedFloats / kStep / RingRows(kernel), 1, 12) * kStep;
}

int LeastTileRows(const Kernel& kernel) {
  return (TakesTwoPasses(kernel) ? 12 : 1) * kernel.height();
}

std::size_t RingFloats(const Kernel& kernel, const Rect& tile, const Shape& shape) {
  return RingRows(kernel) * FloatRows::Pitch(RingSamples(kernel, tile, shape)) +
         (kRowsAtOnce + 2) * FloatRows::Pitch(PaddedSamples(kernel, tile, shape));
}

void DirectCorrelator::operator()(const Operands& images, const Rect& tile) const {
  const Kernel& kernel = *correlation_->kernel;
  const PaddedTile padded(images.input, correlation_->sampling, kernel.bounds(), tile);
  if (!runs_.empty() && TryRuns(padded, images, tile)) return;
  const int height = kernel.height();
  const Rect taps{0, 0, static_cast<int>(columns_.size()) / height, height};
  const std::size_t stride = images.output.shape.channels;
  const bool filtered =
      TakesTwoPasses(kernel) && !IsSmallSeparable(kernel, images.input.shape.type);
  const float* across = TakesTwoPasses(kernel) && !filtered ? kernel.row().data() : nullptr;
  std::vector<const float*> shifted(RingRows(kernel));
  const auto correlate = [&](const Stretch& stretch, const Rect& part, const OutputRows& out) {
    images.input.checkpoint.Spend(StepsFor(kRowsAtOnce * part.width * part.height, stretch.count));
    for (int i = 0; i < part.height + kRowsAtOnce - 1; ++i)
      shifted[i] = stretch.rows[part.y + i] + part.x * stride;
    // Rows that are filtered across are fetched during that.
    Correlate(shifted.data(),
              {&columns_[part.x * height + part.y], part.width, part.height, height, across},
              stride, stretch.count, out,
              filtered || part.x + part.y > 0 ? Prefetch{} : stretch.ahead);
  };
  const Descent descent{*correlation_, padded, images, tile};
  filtered ? descent.Run(FilteredRows(*correlation_, padded, tile), taps, kLongestSum, correlate)
           : descent.Run(WindowRows<float>(padded, tile, RingRows(kernel)), taps, 2 * kLongestSum,
                         correlate);
}

bool DirectCorrelator::TryRuns(const PaddedTile& padded, const Operands& images,
                               const Rect& tile) const {
  const std::size_t stride = images.output.shape.channels;
  const std::size_t halo = (correlation_->kernel->width() - 1) * stride;
  bool finite = true;
  const auto correlate = [&](const Stretch& stretch, const Rect& part, const OutputRows& out) {
    if (part.x == 0 && images.input.shape.type == SampleType::kF32) {
      for (const float* row : stretch.new_rows)
        finite &= AllWithin(row, stretch.count + halo, std::numeric_limits<float>::max());
    }
    if (!finite) return;
    images.input.checkpoint.Spend(
        StepsFor(kRowsAtOnce * TapRun::kTallest * part.width, stretch.count));
    CorrelateRuns(stretch.rows.data(), runs_.subspan(part.x, part.width), stride, stretch.count,
                  out, part.x > 0 ? Prefetch{} : stretch.ahead);
  };
  Descent{*correlation_, padded, images, tile}.Run(
      WindowRows<float>(padded, tile, RingRows(*correlation_->kernel)),
      {0, 0, static_cast<int>(runs_.size()), 1}, 2 * kLongestSum / TapRun::kTallest, correlate);
  return finite;
}

}  // namespace sluice::cpu
