#include "kernels/cpu/operations/resample.h"

#include <algorithm>
#include <utility>

#include "common/base/samples.h"
#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/simd_blocks.h"
#include "kernels/cpu/simd_shuffles.h"

namespace sluice::cpu {
namespace {

// Sums of this many inputs at a time, which also keeps the rounding small.
constexpr int kInputsAtOnce = 64;
// Columns are turned into lines, and back, this many at a time.
constexpr int kColumnsAtOnce = 32;

// Resamples an axis whose every place is a line of `count` samples.
template <class Sample>
class LineResampler {
 public:
  LineResampler(const ResamplingTaps& taps, std::size_t count, Checkpoint& checkpoint)
      : taps_(taps), count_(count), checkpoint_(checkpoint), part_(1, count) {}

  [[nodiscard]] bool TakesParts() const { return taps_.pitch > kInputsAtOnce; }

  // `line_at` gives an input line, which must last for kInputsAtOnce more. `sums` needs kSlack if
  // it TakesParts.
  template <class LineAt>
  void Write(int output, const LineAt& line_at, float* sums) {
    const auto [start, length] = taps_.runs[output];
    const float* weights = &taps_.weights[static_cast<std::size_t>(output) * taps_.pitch];
    for (int done = 0; done < length; done += kInputsAtOnce) {
      const std::size_t lines = std::min(length - done, kInputsAtOnce);
      for (std::size_t i = 0; i < lines; ++i)
        lines_[i] = line_at(start + done + static_cast<int>(i));
      checkpoint_.Spend(StepsFor(lines, count_));
      SumDown<Sample>({lines_.data(), lines}, {weights + done, lines}, count_,
                      done == 0 ? sums : part_[0]);
      if (done > 0) Combine(sums, 1, part_[0], 1, 0, count_);
    }
  }

 private:
  const ResamplingTaps& taps_;
  std::size_t count_;
  Checkpoint& checkpoint_;
  FloatRows part_;
  std::array<const Sample*, kInputsAtOnce> lines_{};
};

template <class Sample, class LineAt>
void ResampleRows(const ResamplingTaps& taps, const Operands& images, const Rect& tile,
                  const LineAt& line_at) {
  const Epilogue none;
  SumWriter writer(none, images, tile);
  LineResampler<Sample> resampler(taps, writer.count(), images.input.checkpoint);
  for (int y = 0; y < tile.height; ++y) {
    float* const sums = resampler.TakesParts() ? writer.buffer() : writer[y];
    resampler.Write(tile.y + y, line_at, sums);
    writer.Store(y, sums);
  }
}

// Rows are read where they lie, unless that would convert each more than twice.
void ResampleDown(const Resample& resample, const ResamplingTaps& taps, double uses_of_a_row,
                  const Operands& images, const Rect& tile) {
  const Source& input = images.input;
  const std::size_t count = Samples(tile.width, input.shape);
  if (!resample.premultiply && count >= kSlack &&
      (uses_of_a_row <= 2 || input.shape.type == SampleType::kF32)) {
    return WithSampleType(input.shape.type, [&]<class Sample>(Sample) {
      ResampleRows<Sample>(taps, images, tile, [&](int y) {
        return reinterpret_cast<const Sample*>(input.At(tile.x, y));
      });
    });
  }
  std::vector<int> held(std::min(taps.pitch, kInputsAtOnce), -1);
  FloatRows ring(static_cast<int>(held.size()), count);
  ResampleRows<float>(taps, images, tile, [&](int y) {
    const int place = y % static_cast<int>(held.size());
    if (std::exchange(held[place], y) != y) {
      LoadRow(input, {.premultiply = resample.premultiply}, tile.x, y, tile.width, ring[place]);
    }
    return ring[place];
  });
}

// Each pixel has weights of its own, so vectors run down the columns of a strip of rows, which are
// turned into lines. The input is f32, from ResampleDown.
void ResampleAcross(const Resampling& line, const ResamplingTaps& taps, const Operands& images,
                    const Rect& tile) {
  const Source& input = images.input;
  const Shape& shape = input.shape;
  const Interval columns = line.InputOf(tile.Along(Axis::kX));
  const int strip_rows =
      std::min(tile.height, shape.channels > 16 ? 4 : RoundUp(64 / shape.channels, 4));
  const std::size_t count = Samples(strip_rows, shape);
  const int blocks = std::min(taps.pitch, kInputsAtOnce) / kColumnsAtOnce + 2;
  FloatRows lines(blocks + 1, kColumnsAtOnce * count);  // The last has outputs.
  FloatRows strip(strip_rows, Samples(tile.width, shape));
  LineResampler<float> resampler(taps, count, input.checkpoint);
  for (int top = 0; top < tile.height; top += strip_rows) {
    const int rows = std::min(strip_rows, tile.height - top);
    std::vector<int> held(blocks, -1);
    const auto line_at = [&](int x) {
      const auto [block, within] = std::div(x - columns.first, kColumnsAtOnce);
      const int place = block % blocks;
      if (std::exchange(held[place], block) != block) {
        const int pixels = std::min(kColumnsAtOnce, columns.end() - x + within);
        Transpose(reinterpret_cast<const float*>(input.At(x - within, tile.y + top)),
                  input.stride / sizeof(float), Samples(pixels, shape), rows, lines[place],
                  strip_rows);
      }
      return lines[place] + within * count;
    };
    for (int left = 0; left < tile.width; left += kColumnsAtOnce) {
      const int pixels = std::min(kColumnsAtOnce, tile.width - left);
      for (int x = 0; x < pixels; ++x)
        resampler.Write(tile.x + left + x, line_at, lines[blocks] + x * count);
      Transpose(lines[blocks], strip_rows, rows, Samples(pixels, shape),
                strip[0] + Samples(left, shape), strip.pitch());
    }
    for (int y = 0; y < rows; ++y) StoreRow(strip[y], tile, top + y, images.output);
  }
}

// The pixels of which each output is the mean, where the line shrinks by a small whole factor.
// Otherwise zero.
int BlockOf(const Resampling& line, int channels) {
  const int covered = line.from - line.dropped;
  const int block = covered / line.to;
  const bool whole = line.interpolation == Interpolation::kArea && covered % line.to == 0 &&
                     line.inputs.gap + line.outputs.gap == 0;
  return whole && block > 1 && block <= kLongestBlock && channels <= kMostBlockChannels ? block : 0;
}

// All outputs have the same weights, so rows need not be turned.
void AverageAcross(int first, int block, const Operands& images, const Rect& tile) {
  const Source& input = images.input;
  FloatRows means(1, Samples(tile.width, input.shape));
  for (int y = 0; y < tile.height; ++y) {
    input.checkpoint.Spend(StepsFor(block, Samples(tile.width, input.shape)));
    AverageBlocks(reinterpret_cast<const float*>(input.At(first + tile.x * block, tile.y + y)),
                  input.shape.channels, block, tile.width, means[0]);
    StoreRow(means[0], tile, y, images.output);
  }
}

}  // namespace

Tiling TilingOf(const Resample& /*resample*/, const Shape& output) { return RowTiling(output); }

TileWriter PrepareTiles(const Resample& resample, const PassSetup& setup) {
  const Resampling line = resample.Between(setup.inputs);
  if (const int block = BlockOf(line, setup.inputs.input.channels);
      block > 0 && resample.axis == Axis::kX) {
    return std::bind_front(AverageAcross,
                           line.inputs.IndexOf(line.first + line.outputs.first * block), block);
  }
  ResamplingTaps taps(line, [&] { setup.checkpoint.Pass(); });
  if (resample.axis == Axis::kX) return std::bind_front(ResampleAcross, line, std::move(taps));
  return std::bind_front(ResampleDown, std::cref(resample), std::move(taps),
                         line.Support() / line.step());
}

}  // namespace sluice::cpu
