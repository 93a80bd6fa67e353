#include "kernels/cpu/operations/resample.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/rows.h"
#include "kernels/cpu/simd_sums.h"

namespace sluice::cpu {
namespace {

// Sums of this many inputs at a time, which also keeps the rounding small.
constexpr int kInputsAtOnce = 64;

// Resamples an axis whose every place is a line of `count` floats. `load` reads an input line, and
// `store` takes each output line from `first` to `first + outputs`.
template <class Load, class Store>
void ResampleLines(const ResamplingTaps& taps, int first, int outputs, std::size_t count,
                   Checkpoint& checkpoint, const Load& load, const Store& store) {
  const int ring_lines = std::min(taps.pitch, kInputsAtOnce);
  FloatRows ring(ring_lines, count);
  FloatRows sums(2, count);
  std::vector<int> held(ring_lines, -1);
  std::vector<const float*> lines;
  for (int output = first; output < first + outputs; ++output) {
    const auto [start, length] = taps.runs[output];
    const float* weights = &taps.weights[static_cast<std::size_t>(output) * taps.pitch];
    for (int done = 0; done < length; done += kInputsAtOnce) {
      lines.clear();
      for (int at = start + done; at < start + std::min(length, done + kInputsAtOnce); ++at) {
        const int place = at % ring_lines;
        if (std::exchange(held[place], at) != at) load(at, ring[place]);
        lines.push_back(ring[place]);
      }
      checkpoint.Spend(lines.size() * count);
      SumDown(lines, {weights + done, lines.size()}, count, sums[done == 0 ? 0 : 1]);
      if (done > 0) Combine(sums[0], 1, sums[1], 1, 0, count);
    }
    store(output - first, sums[0]);
  }
}

void ResampleDown(const Resample& resample, const ResamplingTaps& taps, const Operands& images,
                  const Rect& tile) {
  ResampleLines(
      taps, tile.y, tile.height, Samples(tile.width, images.input.shape), images.input.checkpoint,
      [&](int y, float* line) {
        LoadRow(images.input, {.premultiply = resample.premultiply}, tile.x, y, tile.width, line);
      },
      [&](int y, const float* line) { StoreRow(line, tile, y, images.output); });
}

// Vectors run down the columns of a strip of rows, as each pixel has weights of its own. The input
// is f32, from ResampleDown.
void ResampleAcross(const ResamplingTaps& taps, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  const int channels = shape.channels;
  const std::size_t pitch = images.input.stride / sizeof(float);
  const int strip_rows = std::max(1, static_cast<int>(kSlack) / channels);
  FloatRows strip(strip_rows, Samples(tile.width, shape));
  for (int top = 0; top < tile.height; top += strip_rows) {
    const int rows = std::min(strip_rows, tile.height - top);
    ResampleLines(
        taps, tile.x, tile.width, Samples(rows, shape), images.input.checkpoint,
        [&](int x, float* line) {
          const auto* in = reinterpret_cast<const float*>(images.input.At(x, tile.y + top));
          for (int c = 0; c < channels; ++c) {
            for (int y = 0; y < rows; ++y) *line++ = in[y * pitch + c];
          }
        },
        [&](int x, const float* line) {
          for (int c = 0; c < channels; ++c) {
            for (int y = 0; y < rows; ++y) strip[y][Samples(x, shape) + c] = *line++;
          }
        });
    for (int y = 0; y < rows; ++y) StoreRow(strip[y], tile, top + y, images.output);
  }
}

}  // namespace

Tiling TilingOf(const Resample& /*resample*/, const Shape& output) { return RowTiling(output); }

TileWriter PrepareTiles(const Resample& resample, const PassSetup& setup) {
  ResamplingTaps taps(resample.Between(setup.inputs), [&] { setup.checkpoint.Pass(); });
  if (resample.axis == Axis::kX) return std::bind_front(ResampleAcross, std::move(taps));
  return std::bind_front(ResampleDown, std::cref(resample), std::move(taps));
}

}  // namespace sluice::cpu
