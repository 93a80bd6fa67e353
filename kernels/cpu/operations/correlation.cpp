#include "kernels/cpu/operations/correlation.h"

#include "kernels/cpu/direct_correlator.h"
#include "kernels/cpu/transform.h"

namespace sluice::cpu {

// A correlation keeps only the rows under its kernel, so its tiles may be narrower than that.
Tiling TilingOf(const Correlation& correlation, const Shape& output) {
  if (const auto transform = ChooseTransform(correlation, output)) {
    return {.largest = transform->tile,
            .bytes = [bytes = transform->bytes](const Rect& /*tile*/) { return bytes; },
            .takes_any_tile = false};
  }
  const Kernel& kernel = *correlation.kernel;
  return {LargestTile(output, LongestTileRow(kernel), {1, LeastTileRows(kernel)}),
          [&kernel, output](const Rect& tile) {
            return sizeof(float) * RingFloats(kernel, tile, output);
          }};
}

TileWriter PrepareTiles(const Correlation& correlation, const PassSetup& setup) {
  const Kernel& kernel = *correlation.kernel;
  std::vector<float>& columns = setup.taps.columns[&kernel];
  if (columns.empty()) columns = DirectCorrelator::ColumnsOf(kernel);
  const auto transform = ChooseTransform(correlation, setup.output);
  if (!transform) return DirectCorrelator(correlation, columns);
  auto& spectra = setup.taps.spectra;
  const std::pair key(&kernel, transform->length);
  if (!spectra.contains(key)) {
    spectra.emplace(key, TransformCorrelator::SpectraOf(kernel, transform->length));
  }
  return TransformCorrelator(correlation, columns, transform->length, spectra.at(key));
}

}  // namespace sluice::cpu
