#include "kernels/cpu/operations/tones.h"

#include "kernels/cpu/linear/sums.h"
#include "kernels/cpu/simd_tones.h"

namespace sluice::cpu {
namespace {

void ApplyTones(const Tones& tones, float* pixels, int count) {
  const float* curves = tones.curves != nullptr ? tones.curves->values().data() : nullptr;
  ApplyToPixels(tones.of_channel, curves, pixels, count);
}

// `table` has a pixel for each level.
void LookUpTile(const std::vector<float>& table, const Operands& images, const Rect& tile) {
  const Epilogue none;
  SumWriter writer(none, images, tile);
  for (int y = 0; y < tile.height; ++y) {
    images.input.checkpoint.Spend(writer.count());
    LookUpBytes(images.input.At(tile.x, tile.y + y), images.input.shape.channels, writer.count(),
                table.data(), writer[y]);
    writer.Store(y, writer[y]);
  }
}

}  // namespace

TileWriter PrepareTiles(const Tones& tones, const PassSetup& setup) {
  const Shape& input = setup.inputs.input;
  if (input.type == SampleType::kU8 && input.pixels() > kByteLevels) {
    return std::bind_front(
        LookUpTile, ByteTable(input.channels, std::bind_front(ApplyTones, std::cref(tones))));
  }
  return [&tones](const Operands& images, const Rect& tile) {
    FloatRows row(1, Samples(tile.width, images.input.shape));
    for (int y = 0; y < tile.height; ++y) {
      LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, row[0]);
      ApplyTones(tones, row[0], tile.width);
      StoreRow(row[0], tile, y, images.output);
    }
  };
}

}  // namespace sluice::cpu
