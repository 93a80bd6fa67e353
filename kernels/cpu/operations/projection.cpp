#include "kernels/cpu/operations/projection.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace sluice::cpu {
namespace {

// Calls `add(x, sample)` for the samples above a tile, row by row. Unlike Projection::Add, the
// callers' have no branch, and so become vector code.
template <class Add>
void ForEachAbove(const Source& input, const Rect& tile, const Add& add) {
  const std::size_t count = Samples(tile.width, input.shape);
  FloatRows converted(1, count);
  for (int y = 0; y < input.shape.height; ++y) {
    const auto* row = reinterpret_cast<const float*>(input.At(tile.x, y));
    if (input.shape.type != SampleType::kF32) {
      LoadRow(input, {}, tile.x, y, tile.width, converted[0]);
      row = converted[0];
    }
    input.checkpoint.Spend(count);
    for (std::size_t x = 0; x < count; ++x) add(x, row[x]);
  }
}

template <bool kSkipsNan>
void ProjectMaxima(const Source& input, const Rect& tile, float* maxima) {
  std::fill_n(maxima, Samples(tile.width, input.shape),
              kSkipsNan ? kNaN : -std::numeric_limits<float>::infinity());
  ForEachAbove(input, tile, [maxima](std::size_t x, float sample) {
    const float greater = sample > maxima[x] ? sample : maxima[x];
    maxima[x] = IsNaN(kSkipsNan ? maxima[x] : sample) ? sample : greater;
  });
}

void ProjectSums(const Projection& projection, const Source& input, const Rect& tile, float* out) {
  std::vector<double> sums(Samples(tile.width, input.shape));
  std::vector<int> counts(sums.size(), input.shape.height);
  if (projection.skips_nan) {
    ForEachAbove(input, tile, [&](std::size_t x, float sample) {
      sums[x] += IsNaN(sample) ? 0 : sample;
      counts[x] -= IsNaN(sample) ? 1 : 0;
    });
  } else {
    ForEachAbove(input, tile, [&](std::size_t x, float sample) { sums[x] += sample; });
  }
  for (std::size_t x = 0; x < sums.size(); ++x) out[x] = projection.Result({sums[x], counts[x]});
}

}  // namespace

TileWriter PrepareTiles(const Projection& projection, const PassSetup& /*setup*/) {
  return [projection](const Operands& images, const Rect& tile) {
    FloatRows result(1, Samples(tile.width, images.input.shape));
    if (projection.method != Projection::Method::kMaximum) {
      ProjectSums(projection, images.input, tile, result[0]);
    } else if (projection.skips_nan) {
      ProjectMaxima<true>(images.input, tile, result[0]);
    } else {
      ProjectMaxima<false>(images.input, tile, result[0]);
    }
    StoreRow(result[0], tile, 0, images.output);
  };
}

}  // namespace sluice::cpu
