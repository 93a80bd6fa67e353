#include "kernels/cpu/passes.h"

#include <algorithm>
#include <variant>

#include "kernels/cpu/operations.h"
#include "kernels/cpu/rows.h"

namespace sluice::cpu {
namespace {

Tile LargestTileOf(const Pass& pass, const Shape& shape) {
  constexpr int kRowSamples = 1024;
  constexpr int kRows = 64;
  if (pass.kernel() != nullptr) return LargestTile(*pass.kernel(), shape);
  // No smaller than the window, or most of the work would be on the halo.
  const Footprint window = pass.Window();
  const int width = std::min(shape.width, std::max(window.width, kRowSamples / shape.channels));
  return {
      .width = width,
      .height = std::min(shape.height, std::max({window.height, kRows, 4 * kRowSamples / width}))};
}

}  // namespace

std::vector<Tile> CutIntoTiles(const Pass& pass, const Shape& shape) {
  const Tile most = LargestTileOf(pass, shape);
  std::vector<Tile> tiles;
  for (int y = 0; y < shape.height; y += most.height) {
    for (int x = 0; x < shape.width; x += most.width) {
      tiles.push_back(
          {x, y, std::min(most.width, shape.width - x), std::min(most.height, shape.height - y)});
    }
  }
  return tiles;
}

std::size_t TileBytes(const Pass& pass, const Shape& shape) {
  if (pass.kernel() != nullptr) return sizeof(float) * TileFloats(*pass.kernel(), shape);
  // A median also keeps keys, and sorts them.
  const std::size_t copies = std::holds_alternative<Median>(pass.operation) ? 8 : 2;
  return copies * sizeof(float) * Patch::Floats(pass.Window(), LargestTileOf(pass, shape), shape);
}

TileWriter PrepareTiles(const Pass& pass, const Operands& images) {
  const auto prepare = [&]<class Kind>(const Kind& operation) -> TileWriter {
    if constexpr (std::is_same_v<Kind, Resample>) {
      const auto side = operation.vertical ? &Shape::height : &Shape::width;
      return [&operation, images,
              taps = ResamplingTaps(operation.interpolation, images.input.shape.*side,
                                    images.output.shape.*side)](const Tile& tile) {
        Run(operation, taps, images, tile);
      };
    } else {
      return [&operation, images](const Tile& tile) { Run(operation, images, tile); };
    }
  };
  return std::visit(prepare, pass.operation);
}

}  // namespace sluice::cpu
