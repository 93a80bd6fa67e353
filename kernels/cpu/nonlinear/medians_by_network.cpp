#include <algorithm>
#include <map>
#include <mutex>

#include "kernels/cpu/nonlinear/medians.h"
#include "kernels/cpu/nonlinear/simd_median.h"
#include "kernels/cpu/row_writer.h"
#include "kernels/cpu/window_rows.h"

namespace sluice::cpu {
namespace {

constexpr int kInterpretedOutputs = 16;

// Building one takes longer than filtering a small image. All of them together have 2 MB.
const MedianNetwork& NetworkFor(const Footprint& window) {
  static std::mutex mutex;
  static std::map<std::pair<int, int>, MedianNetwork> networks;
  const std::scoped_lock lock(mutex);
  MedianNetwork& network = networks[{window.width, window.height}];
  if (network.steps.empty()) {
    network = MedianNetworkBuilder::Build(window.width, window.height, kInterpretedOutputs);
  }
  return network;
}

// Makes each of `out` a NaN if its window, whose rows these are, holds one.
template <class Key>
void SpreadNans(std::span<const Key* const> rows, int width, std::size_t stride,
                std::span<Key> out) {
  std::vector<Key> nans(out.size() + (width - 1) * stride);
  for (const Key* row : rows) {
    for (std::size_t x = 0; x < nans.size(); ++x)
      nans[x] |= row[x] == static_cast<Key>(kKeyOfNan) ? row[x] : 0;
  }
  for (std::size_t first = 0; first < width * stride; first += stride) {
    for (std::size_t x = 0; x < out.size(); ++x) out[x] |= nans[first + x];
  }
}

// `network` is null where it is compiled.
template <class Key>
void WriteTile(const Median& median, const MedianNetwork* network, const Operands& images,
               const Rect& tile) {
  const Footprint& window = median.window;
  const int outputs = network != nullptr ? network->outputs : kCompiledOutputs;
  const PaddedTile padded(images.input, median.sampling, window.bounds(), tile);
  const std::size_t stride = images.input.shape.channels;
  WindowRows<Key, Reading::kKeys> ring(padded, tile, outputs + window.height - 1);
  RowWriter<Key> writer(images.output, tile, outputs);
  Rows<Key> slots(network != nullptr ? 1 : 0,
                  network != nullptr ? network->slots * kSlotBytes / sizeof(Key) : 0);
  std::vector<Key*> out(outputs);
  for (int y = 0; y < tile.height; y += outputs) {
    const int rows = std::min(outputs, tile.height - y);
    const int end = y + rows + window.height - 1;
    images.input.checkpoint.Spend(
        StepsFor(outputs * window.width * window.height * sizeof(Key), writer.count()));
    const auto leaves_nan_out = [&] {
      return median.ranking.skips_nan && ring.last_with_nan() >= y;
    };
    ring.MoveTo(y, end, [&](std::span<const Key* const> under, std::size_t at, std::size_t count) {
      if (leaves_nan_out()) return;
      for (int i = 0; i < outputs; ++i) out[i] = writer[y + i] + at;
      const NetworkRun<Key> run{
          under, out, stride, count, padded.RowsFrom(end, outputs, at), images.input.shape.type};
      network != nullptr ? RunNetwork(*network, run, slots[0])
                         : RunCompiledNetwork(window.width, run);
      for (int i = 0; i < rows && y + i <= ring.last_with_nan(); ++i) {
        SpreadNans<Key>(under.subspan(i, window.height), window.width, stride, {out[i], count});
      }
    });
    if (leaves_nan_out()) {
      return WriteMediansByRanks(median, images,
                                 tile.With(Axis::kY, {tile.y + y, tile.height - y}));
    }
    writer.Store(y, rows);
  }
}

}  // namespace

Tiling NetworkTiling(const Median& median, const Shape& output) {
  const Footprint& window = median.window;
  const int outputs =
      HasCompiledNetwork(window.width, window.height) ? kCompiledOutputs : kInterpretedOutputs;
  return RingTiling(window.bounds(), output, SampleBytes(output.type), 2 * outputs + window.height);
}

TileWriter MediansByNetwork(const Median& median, SampleType type) {
  const Footprint& window = median.window;
  const MedianNetwork* network =
      HasCompiledNetwork(window.width, window.height) ? nullptr : &NetworkFor(window);
  return WithKeyType(type, [&]<class Key>(Key) -> TileWriter {
    return std::bind_front(WriteTile<Key>, std::cref(median), network);
  });
}

}  // namespace sluice::cpu
