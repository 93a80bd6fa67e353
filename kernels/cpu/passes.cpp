#include "kernels/cpu/passes.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "kernels/border.h"
#include "kernels/cpu/correlation.h"
#include "kernels/cpu/operations.h"
#include "kernels/cpu/patch.h"
#include "kernels/cpu/simd_nonlinear.h"
#include "kernels/cpu/transform.h"

namespace sluice::cpu {
namespace {

// A tile of floats about fits the second cache.
constexpr int kTileRowSamples = 1024;
constexpr int kTileRows = 120;

std::optional<TransformSize> TransformOf(const Pass& pass, const Shape& shape) {
  const auto* correlation = std::get_if<Correlation>(&pass.operation);
  return correlation != nullptr ? ChooseTransform(*correlation, shape) : std::nullopt;
}

bool StaysInBytes(const Pass& pass, const Shape& shape) {
  const auto* median = std::get_if<Median>(&pass.operation);
  return shape.type == SampleType::kU8 &&
         (median != nullptr ? CountsInBytes(median->window.width, median->window.height)
                            : std::holds_alternative<Extremum>(pass.operation));
}

// The first and the count of the places along an axis that stand in `count` places from `first`.
std::pair<int, int> Covered(int first, int count, int size, Border border) {
  int least = std::max(first, 0);
  int most = std::min(first + count, size) - 1;
  const auto add = [&](int outside) {
    const int place = BorderIndex(outside, size, border);
    if (place == kOutside) return;
    least = std::min(least, place);
    most = std::max(most, place);
  };
  for (int place = first; place < 0; ++place) add(place);
  for (int place = size; place < first + count; ++place) add(place);
  return {least, most - least + 1};
}

TileWriter PrepareCorrelator(const Correlation& correlation, const Shape& shape,
                             PreparedTaps& prepared) {
  const Kernel& kernel = *correlation.kernel;
  std::vector<float>& columns = prepared.columns[&kernel];
  if (columns.empty()) columns = DirectCorrelator::ColumnsOf(kernel);
  const auto transform = ChooseTransform(correlation, shape);
  if (!transform) return DirectCorrelator(correlation, columns);
  const std::pair key(&kernel, transform->length);
  if (!prepared.spectra.contains(key)) {
    prepared.spectra.emplace(key, TransformCorrelator::SpectraOf(kernel, transform->length));
  }
  return TransformCorrelator(correlation, columns, transform->length, prepared.spectra.at(key));
}

}  // namespace

Tile LargestTile(const Pass& pass, const Shape& shape) {
  if (const auto transform = TransformOf(pass, shape)) return transform->tile;
  const Footprint window = pass.Window();
  // A correlation keeps only the rows under its kernel. Others keep their whole halo, and would
  // spend most of their work on it in a tile smaller than the window.
  const bool correlates = pass.kernel() != nullptr;
  const int row_samples = correlates ? LongestTileRow(*pass.kernel())
                                     : kTileRowSamples * (StaysInBytes(pass, shape) ? 4 : 1);
  const int width =
      std::min(shape.width, std::max(correlates ? 1 : window.width, row_samples / shape.channels));
  const int least_rows = correlates ? LeastTileRows(*pass.kernel()) : window.height;
  const int height = std::max({least_rows, kTileRows, 4 * kTileRowSamples / width});
  return {.width = width, .height = std::min(shape.height, height)};
}

std::size_t TileBytes(const Pass& pass, const Shape& shape, const Tile& tile) {
  if (const auto transform = TransformOf(pass, shape)) return transform->bytes;
  if (pass.kernel() != nullptr) return sizeof(float) * RingFloats(*pass.kernel(), tile, shape);
  if (StaysInBytes(pass, shape)) return 2 * Patch<std::uint8_t>::Bytes(pass.Window(), tile, shape);
  // A median also keeps keys, and sorts them.
  const std::size_t copies = std::holds_alternative<Median>(pass.operation) ? 8 : 2;
  return copies * Patch<float>::Bytes(pass.Window(), tile, shape);
}

std::size_t WeightBytes(const Pass& pass, const Shape& source, const Shape& shape) {
  const auto* resample = std::get_if<Resample>(&pass.operation);
  if (resample == nullptr) return 0;
  const auto side = resample->vertical ? &Shape::height : &Shape::width;
  return ResamplingTaps::Bytes(resample->interpolation, source.*side, shape.*side);
}

bool TakesAnyTile(const Pass& pass, const Shape& shape) { return !TransformOf(pass, shape); }

Tile Reads(const Pass& pass, const Shape& shape, const Tile& tile) {
  const Footprint window = pass.Window();
  const Kernel* kernel = pass.kernel();
  const int left = kernel != nullptr ? kernel->anchor_x() : window.width / 2;
  const int above = kernel != nullptr ? kernel->anchor_y() : window.height / 2;
  const Border border = pass.sampling().border;
  const auto [x, width] =
      Covered(tile.x - left, tile.width + window.width - 1, shape.width, border);
  const auto [y, height] =
      Covered(tile.y - above, tile.height + window.height - 1, shape.height, border);
  return {x, y, width, height};
}

TileWriter PrepareTiles(const Pass& pass, const Shape& source, const Shape& shape,
                        PreparedTaps& prepared) {
  const auto prepare = [&]<class Kind>(const Kind& operation) -> TileWriter {
    if constexpr (std::is_same_v<Kind, Correlation>) {
      return PrepareCorrelator(operation, shape, prepared);
    } else if constexpr (std::is_same_v<Kind, Resample>) {
      const auto side = operation.vertical ? &Shape::height : &Shape::width;
      return
          [&operation, taps = ResamplingTaps(operation.interpolation, source.*side, shape.*side)](
              const Operands& images, const Tile& tile) { Run(operation, taps, images, tile); };
    } else {
      return
          [&operation](const Operands& images, const Tile& tile) { Run(operation, images, tile); };
    }
  };
  return std::visit(prepare, pass.operation);
}

}  // namespace sluice::cpu
