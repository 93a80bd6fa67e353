#include "kernels/cpu/operations/correlation.h"

#include "kernels/cpu/linear/correlators.h"
#include "kernels/cpu/linear/direct_correlator.h"
#include "kernels/cpu/linear/transform.h"

namespace sluice::cpu {

// A correlation keeps only the rows under its kernel, so its tiles may be narrower than that.
Tiling TilingOf(const Correlation& correlation, const Shape& output) {
  if (IsBox(correlation, SampleType::kF32)) return BoxTiling(correlation, output);
  if (const auto transform = ChooseTransform(correlation, output)) {
    return {.largest = transform->tile,
            .bytes = [bytes = transform->bytes](const Rect& /*tile*/) { return bytes; },
            .takes_any_tile = false};
  }
  const Kernel& kernel = *correlation.kernel;
  return {LargestTile(output, LongestTileRow(kernel), {1, LeastTileRows(kernel)}),
          [taps = correlation.kernel, output](const Rect& tile) {
            return sizeof(float) * RingFloats(*taps, tile, output);
          }};
}

TileWriter PrepareTiles(const Correlation& correlation, const PassSetup& setup) {
  const SampleType input = setup.inputs.input.type;
  if (TileWriter bytes = ByteCorrelator(correlation, input, setup.output.type)) return bytes;
  if (IsBox(correlation, input)) return BoxCorrelator(correlation, input);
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

Correlation Transposed(Correlation correlation) {
  correlation.kernel = std::make_shared<Kernel>(correlation.kernel->Transposed());
  return correlation;
}

}  // namespace sluice::cpu
