#include "kernels/cpu/operations/remap.h"

#include <cstring>
#include <span>

#include "common/base/samples.h"
#include "kernels/cpu/border_runs.h"

namespace sluice::cpu {
namespace {

// The places as runs of even steps, each of which is one strided copy.
std::vector<BorderRun> EvenRuns(std::span<const int> places) {
  std::vector<BorderRun> runs;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const bool joins = i > 0 && (places[i] == kOutside) == (places[i - 1] == kOutside) &&
                       (runs.back().count == 1 || places[i] - places[i - 1] == runs.back().step);
    if (!joins) runs.push_back({places[i], 0, 0});
    if (joins) runs.back().step = places[i] - places[i - 1];
    ++runs.back().count;
  }
  return runs;
}

void RemapTile(const PixelSources& sources, const Operands& images, const Rect& tile) {
  const Source& input = images.input;
  const auto pixel = static_cast<std::ptrdiff_t>(PixelBytes(input.shape));
  const auto along = sources.exchanges_sides ? static_cast<std::ptrdiff_t>(input.stride) : pixel;
  const std::vector<BorderRun> runs =
      EvenRuns(std::span(sources.across).subspan(tile.x, tile.width));
  for (int y = tile.y; y < tile.y + tile.height; ++y) {
    const int line = sources.down[y];
    std::byte* to = images.output.At(tile.x, y);
    for (const auto [first, step, count] : runs) {
      if (line == kOutside || first == kOutside) {
        CopyPixels(sources.fill.data(), 0, to, pixel, count, pixel);
      } else if (const std::byte* from =
                     sources.exchanges_sides ? input.At(line, first) : input.At(first, line);
                 step * along == pixel) {
        std::memcpy(to, from, count * pixel);
      } else {
        CopyPixels(from, step * along, to, pixel, count, pixel);
      }
      to += count * pixel;
    }
  }
}

}  // namespace

TileWriter PrepareTiles(const Remap& remap, const PassSetup& setup) {
  return std::bind_front(RemapTile, remap.SourcesIn(setup.inputs.input));
}

}  // namespace sluice::cpu
