#include "kernels/cpu/operations/correlation.h"

#include "kernels/cpu/linear/correlators.h"
#include "kernels/cpu/linear/direct_correlator.h"
#include "kernels/cpu/linear/transform.h"

namespace sluice::cpu {

// A correlation keeps only the rows under its kernel, so its tiles may be narrower than that.
Tiling TilingOf(const Correlation& correlation, const Shape& output) {
  if (IsBox(correlation, output.WithType(SampleType::kF32))) return BoxTiling(correlation, output);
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
  if (TileWriter bytes = ByteCorrelator(correlation, setup.inputs.input, setup.output.type))
    return bytes;
  if (IsBox(correlation, setup.inputs.input))
    return BoxCorrelator(correlation, setup.inputs.input.type);
  const Kernel& kernel = *correlation.kernel;
  const auto [place, is_new] = setup.taps.direct.try_emplace(&kernel, kernel);
  if (is_new) setup.checkpoint.Spend(16 * place->second.columns.size());
  const DirectTaps& taps = place->second;
  const auto transform = ChooseTransform(correlation, setup.output);
  if (!transform) return DirectCorrelator(correlation, taps);
  auto& spectra = setup.taps.spectra;
  const std::pair key(&kernel, transform->length);
  if (!spectra.contains(key)) {
    spectra.emplace(key, TransformCorrelator::SpectraOf(kernel, transform->length));
  }
  return TransformCorrelator(correlation, taps, transform->length, spectra.at(key));
}

Correlation Transposed(Correlation correlation) {
  correlation.kernel = correlation.kernel->Transposed();
  return correlation;
}

}  // namespace sluice::cpu
