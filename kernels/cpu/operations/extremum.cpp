#include "kernels/cpu/operations/extremum.h"

#include <algorithm>

#include "kernels/cpu/patch.h"
#include "kernels/cpu/simd.h"
#include "kernels/cpu/simd_nonlinear.h"

namespace sluice::cpu {
namespace {

// Each sample of the patch becomes the extremum of a run of pixels from there. One pass can double
// the runs, and each row of the window is one run.
template <class T>
void MergeRuns(const Extremum& extremum, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  const auto merge = [&](T* into, const T* other, int pixels) {
    images.input.checkpoint.Spend(StepsFor(sizeof(T), Samples(pixels, shape)));
    KeepExtreme(into, other, Samples(pixels, shape), extremum.maximum);
  };
  Patch<T> patch(images.input, extremum.sampling, extremum.window, tile);
  int length = 1;
  const auto lengthen = [&](int wanted) {
    for (int more = 0; length < wanted; length += more) {
      more = std::min(length, wanted - length);
      for (int y = 0; y < patch.height(); ++y) {
        merge(patch.row(y), patch.row(y) + Samples(more, shape), patch.width() - more);
      }
    }
  };

  if (!extremum.window.round) {
    lengthen(extremum.window.width);
    for (int rows = 1, more = 0; rows < extremum.window.height; rows += more) {
      more = std::min(rows, extremum.window.height - rows);
      for (int y = 0; y + more < patch.height(); ++y)
        merge(patch.row(y), patch.row(y + more), tile.width);
    }
    for (int y = 0; y < tile.height; ++y) StoreRow(patch.row(y), tile, y, images.output);
    return;
  }

  const std::vector<int> reaches = extremum.window.Reaches();
  const int top = extremum.window.height / 2;
  Patch<T> best(images.input, {}, {}, tile);  // The centre is in every window.
  for (int down = top; down >= 0; --down) {
    lengthen(2 * reaches[down] + 1);
    const std::size_t start = Samples(reaches[0] - reaches[down], shape);
    for (int y = 0; y < tile.height; ++y) {
      merge(best.row(y), patch.row(y + top - down) + start, tile.width);
      merge(best.row(y), patch.row(y + top + down) + start, tile.width);
    }
  }
  for (int y = 0; y < tile.height; ++y) StoreRow(best.row(y), tile, y, images.output);
}

}  // namespace

Tiling TilingOf(const Extremum& extremum, const Shape& output) {
  return WindowTiling(extremum.window, output, output.type == SampleType::kU8 ? 1 : sizeof(float),
                      2);
}

TileWriter PrepareTiles(const Extremum& extremum, const PassSetup& setup) {
  return std::bind_front(
      setup.output.type == SampleType::kU8 ? MergeRuns<std::uint8_t> : MergeRuns<float>,
      std::cref(extremum));
}

}  // namespace sluice::cpu
