#include "kernels/cpu/direct_correlator.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "kernels/cpu/rows.h"
#include "kernels/cpu/simd_sums.h"

namespace sluice::cpu {
namespace {

bool TakesTwoPasses(const Kernel& kernel) {
  return kernel.separable() && kernel.width() > 1 && kernel.height() > 1;
}

std::size_t PaddedSamples(const Kernel& kernel, const Rect& tile, const Shape& shape) {
  return Samples(tile.width + kernel.width() - 1, shape);
}

std::size_t RingSamples(const Kernel& kernel, const Rect& tile, const Shape& shape) {
  return TakesTwoPasses(kernel) ? Samples(tile.width, shape) : PaddedSamples(kernel, tile, shape);
}

int RingRows(const Kernel& kernel) { return kernel.height() + kRowsAtOnce - 1; }

bool PairsBytes(const Correlation& correlation, SampleType type) {
  const std::span<const float> taps = correlation.kernel->row();
  const auto& [border, value, premultiply] = correlation.sampling;
  const bool holds_border =
      border != Border::kConstant || value == std::round(std::clamp(value, 0.0F, 255.0F));
  return type == SampleType::kU8 && !premultiply && holds_border && taps.size() % 2 == 1 &&
         std::ssize(taps) < 2 * kLongestSum && std::ranges::equal(taps, std::views::reverse(taps));
}

// Some rows from (x, y), as far as they are held.
Prefetch RowsAt(const Source& image, int x, int y, int rows) {
  const int top = std::max(y, image.held.y);
  const int bottom = std::min(y + rows, image.held.y + image.held.height);
  if (top >= bottom) return {};
  return {image.At(x, top), bottom - top, image.stride, SampleBytes(image.shape.type)};
}

Store StoreFor(const Target& output, const Rect& tile) {
  if (output.shape.type == SampleType::kU8) return Store::kBytes;
  // Such an image will have left the cache before anyone reads it.
  constexpr std::size_t kUncachedFloats = 2 << 20;
  const std::size_t pitch = output.stride / sizeof(float);
  const std::size_t starts = reinterpret_cast<std::uintptr_t>(output.At(tile.x, tile.y)) |
                             (pitch | Samples(tile.width, output.shape)) * sizeof(float);
  return starts % kCacheLine == 0 && pitch * output.held.height >= kUncachedFloats
             ? Store::kFloatsPastCache
             : Store::kFloats;
}

using Sums = std::array<float*, kRowsAtOnce>;

// Sums a kernel of any size into the first `rows` rows of `out`. It halves the kernel until a part
// is short enough for `sum`, so that rounding grows only with the logarithm of the parts.
template <class Sum>
void SumInParts(const Rect& part, int most_taps, int rows, std::size_t count, const Sums& out,
                const Sum& sum) {
  if (part.width * part.height <= most_taps) return sum(part, out);
  Rect first = part;
  Rect second = part;
  if (part.width > part.height) {
    first.width /= 2;
    second.x += first.width;
    second.width -= first.width;
  } else {
    first.height /= 2;
    second.y += first.height;
    second.height -= first.height;
  }
  SumInParts(first, most_taps, rows, count, out, sum);
  const std::size_t pitch = FloatRows::Pitch(count);
  const auto memory = hwy::AllocateAligned<float>(rows * pitch);
  if (memory == nullptr) throw std::bad_alloc();
  Sums other{};
  for (int i = 0; i < rows; ++i) other[i] = &memory[i * pitch];
  SumInParts(second, most_taps, rows, count, other, sum);
  for (int i = 0; i < rows; ++i) Combine(out[i], 1, other[i], 1, 0, count);
}

OutputRows AsOutput(const Sums& sums) {
  OutputRows out;
  std::ranges::transform(sums, out.rows.begin(),
                         [](float* row) { return reinterpret_cast<std::byte*>(row); });
  return out;
}

// The rows under the kernel for kRowsAtOnce rows of a tile, as floats. For a separable kernel they
// are already filtered across.
class Ring {
 public:
  Ring(const Correlation& correlation, const Source& input, const Rect& tile)
      : correlation_(correlation),
        kernel_(*correlation.kernel),
        input_(input),
        tile_(tile),
        memory_(RingRows(kernel_), RingSamples(kernel_, tile, input.shape), input.checkpoint),
        rows_(memory_.Pointers()),
        floats_(1, PaddedSamples(kernel_, tile, input.shape)),
        words_(PairsBytes(correlation, input.shape.type) ? floats_.pitch() : 0) {}

  // For `count` rows of the tile from `y`. The first `y` is 0, and each is kRowsAtOnce more.
  const float* const* MoveTo(int y, int count) {
    if (y > 0) std::ranges::rotate(rows_, rows_.begin() + kRowsAtOnce);
    for (; filled_ < y + count + kernel_.height() - 1; ++filled_) Fill(rows_[filled_ - y]);
    return rows_.data();
  }

  // What the next move will read, unless the moves fetch that by themselves.
  [[nodiscard]] Prefetch Ahead() const {
    return TakesTwoPasses(kernel_) ? Prefetch{} : RowsAt(input_, tile_.x, NextRow(), kRowsAtOnce);
  }

 private:
  [[nodiscard]] int NextRow() const { return tile_.y - kernel_.anchor_y() + filled_; }

  template <class T>
  void Load(T* out) const {
    LoadRow(input_, correlation_.sampling, tile_.x - kernel_.anchor_x(), NextRow(),
            tile_.width + kernel_.width() - 1, out);
  }

  void Fill(float* row) {
    if (!TakesTwoPasses(kernel_)) return Load(row);
    const std::size_t stride = input_.shape.channels;
    const std::size_t count = Samples(tile_.width, input_.shape);
    input_.checkpoint.Spend(StepsFor(kernel_.width(), count));
    Prefetch ahead = RowsAt(input_, tile_.x, NextRow() + 2, 1);
    if (!words_.empty()) {
      Load(words_.data());
      return SumAlongSymmetric(words_.data(), kernel_.row(), stride, count, row, ahead);
    }
    Load(floats_[0]);
    SumInParts({0, 0, kernel_.width(), 1}, kLongestSum, 1, count, {row},
               [&](const Rect& part, const Sums& out) {
                 SumAlong(floats_[0] + part.x * stride, kernel_.row().subspan(part.x, part.width),
                          stride, count, out[0], std::exchange(ahead, {}));
               });
  }

  const Correlation& correlation_;
  const Kernel& kernel_;
  Source input_;
  Rect tile_;
  FloatRows memory_;
  std::vector<float*> rows_;
  FloatRows floats_;
  std::vector<std::uint16_t> words_;
  int filled_ = 0;
};

}  // namespace

void StoreSums(const Epilogue& epilogue, const Operands& images, const Rect& tile, int row,
               float* sums, float* spare) {
  if (epilogue.reads_input()) LoadRow(images.input, {}, tile.x, tile.y + row, tile.width, spare);
  FinishRow(epilogue, sums, spare, tile, row, images.output);
}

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

std::vector<float> DirectCorrelator::ColumnsOf(const Kernel& kernel) {
  if (TakesTwoPasses(kernel)) return {kernel.column().begin(), kernel.column().end()};
  const std::vector<float> rows = kernel.Dense();
  std::vector<float> columns;
  columns.reserve(rows.size());
  for (int column = 0; column < kernel.width(); ++column) {
    for (std::size_t i = column; i < rows.size(); i += kernel.width()) columns.push_back(rows[i]);
  }
  return columns;
}

void DirectCorrelator::operator()(const Operands& images, const Rect& tile) const {
  const Target& output = images.output;
  const int height = correlation_->kernel->height();
  const int width = static_cast<int>(columns_.size()) / height;
  const int most_taps = TakesTwoPasses(*correlation_->kernel) ? kLongestSum : 2 * kLongestSum;
  const std::size_t stride = output.shape.channels;
  const std::size_t count = Samples(tile.width, output.shape);
  // Such sums go from the registers to the output.
  const bool plain =
      (output.shape.type == SampleType::kF32 || output.shape.type == SampleType::kU8) &&
      correlation_->epilogue == Epilogue{} && width * height <= most_taps && count >= kSlack;
  const Store store = StoreFor(output, tile);

  Ring ring(*correlation_, images.input, tile);
  FloatRows memory(kRowsAtOnce + 1, count);
  Sums sums{};
  for (int i = 0; i < kRowsAtOnce; ++i) sums[i] = memory[i];
  std::vector<const float*> shifted(RingRows(*correlation_->kernel));

  for (int y = 0; y < tile.height; y += kRowsAtOnce) {
    const int rows = std::min(kRowsAtOnce, tile.height - y);
    const float* const* under = ring.MoveTo(y, rows);
    Prefetch ahead = ring.Ahead();
    if (plain && rows == kRowsAtOnce) {
      images.input.checkpoint.Spend(StepsFor(rows * width * height, count));
      OutputRows out{.store = store};
      for (int i = 0; i < rows; ++i) out.rows[i] = output.At(tile.x, tile.y + y + i);
      Correlate(under, {columns_.data(), width, height, height}, stride, count, out, ahead);
      continue;
    }
    SumInParts(
        {0, 0, width, height}, most_taps, kRowsAtOnce, count, sums,
        [&](const Rect& part, const Sums& out) {
          images.input.checkpoint.Spend(StepsFor(kRowsAtOnce * part.width * part.height, count));
          for (int i = 0; i < part.height + kRowsAtOnce - 1; ++i) {
            shifted[i] = under[part.y + i] + part.x * stride;
          }
          Correlate(shifted.data(),
                    {&columns_[part.x * height + part.y], part.width, part.height, height}, stride,
                    count, AsOutput(out), std::exchange(ahead, {}));
        });
    for (int i = 0; i < rows; ++i) {
      StoreSums(correlation_->epilogue, images, tile, y + i, sums[i], memory[kRowsAtOnce]);
    }
  }
  if (store == Store::kFloatsPastCache) hwy::FlushStream();
}

}  // namespace sluice::cpu
