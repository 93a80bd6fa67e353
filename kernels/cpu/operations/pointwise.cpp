#include "kernels/cpu/operations/pointwise.h"

#include "kernels/cpu/simd.h"

namespace sluice::cpu {
namespace {

// Floats are read and written where they lie, unless an epilogue must follow.
void ApplyToTile(const Pointwise& pointwise, const Operands& images, const Rect& tile) {
  const std::size_t count = Samples(tile.width, images.input.shape);
  const bool plain = pointwise.epilogue == Epilogue{};
  FloatRows rows(3, count);
  for (int y = 0; y < tile.height; ++y) {
    const auto read = [&](const Source& image, float* buffer) -> const float* {
      image.checkpoint.Spend(StepsFor(1, count));
      if (plain && image.shape.type == SampleType::kF32) {
        return reinterpret_cast<const float*>(image.At(tile.x, tile.y + y));
      }
      LoadRow(image, {}, tile.x, tile.y + y, tile.width, buffer);
      return buffer;
    };
    const float* a = read(images.input, rows[0]);
    const float* b =
        images.second_input.data == images.input.data ? a : read(images.second_input, rows[1]);
    if (plain && images.output.shape.type == SampleType::kF32) {
      auto* out = reinterpret_cast<float*>(images.output.At(tile.x, tile.y + y));
      ApplyToEach(pointwise.function, pointwise.absolute, a, b, count, out);
      continue;
    }
    ApplyToEach(pointwise.function, pointwise.absolute, a, b, count, rows[2]);
    FinishRow(pointwise.epilogue, rows[2], pointwise.epilogue_reads_second ? b : a, tile, y,
              images.output);
  }
}

void SubtractTile(bool from_second, const Operands& images, const Rect& tile) {
  const Source& larger = from_second ? images.second_input : images.input;
  const Source& smaller = from_second ? images.input : images.second_input;
  const Shape& shape = images.output.shape;
  for (int y = tile.y; y < tile.y + tile.height; ++y) {
    larger.checkpoint.Spend(StepsFor(1, Samples(tile.width, shape)));
    SubtractIntegers(larger.At(tile.x, y), smaller.At(tile.x, y), shape.type,
                     Samples(tile.width, shape), images.output.At(tile.x, y));
  }
}

}  // namespace

// It ends many sweeps, whose earlier passes then run in its tiles. They like long rows.
Tiling TilingOf(const Pointwise& /*pointwise*/, const Shape& output) {
  return RowTiling(output, static_cast<int>(8 / SampleBytes(output.type)));
}

TileWriter PrepareTiles(const Pointwise& pointwise, const PassSetup& setup) {
  const SampleType type = setup.output.type;
  const bool integers = type != SampleType::kF32 && setup.inputs.input.type == type &&
                        setup.inputs.second_input.type == type;
  // As in a top hat, or a median that is subtracted.
  for (const float sign : {1.0F, -1.0F}) {
    if (integers && pointwise == Pointwise{point::WeightedSum{sign, -sign}}) {
      return std::bind_front(SubtractTile, sign < 0);
    }
  }
  return std::bind_front(ApplyToTile, std::cref(pointwise));
}

}  // namespace sluice::cpu
