#include "kernels/cpu/operations/recolour.h"

#include "kernels/cpu/simd_shuffles.h"
#include "kernels/cpu/simd_tones.h"

namespace sluice::cpu {
namespace {

// From RGB to RGB by a matrix, in vectors along a row of each channel.
class MatrixRecolour {
 public:
  MatrixRecolour(const Recolour::Writer& writer, const Shape& input) : writer_(writer) {
    if (input.type != SampleType::kU8 || writer.curves_before == nullptr) return;
    levels_ = ByteTable(input.channels, [&](float* pixels, int count) {
      for (int c = 0; c < 3; ++c)
        CurveOf(c, false).Apply(writer.curves_before, pixels + c, count, input.channels);
    });
  }

  void operator()(const Operands& images, const Rect& tile) const {
    const int channels = images.input.shape.channels;
    const std::size_t count = Samples(tile.width, images.input.shape);
    FloatRows pixels(1, count);
    FloatRows planes(channels, tile.width);
    const auto apply_curves = [&](const float* curves, bool from_linear) {
      for (int c = 0; c < 3 && curves != nullptr; ++c) {
        const Tone tone = CurveOf(c, from_linear);
        ApplyToPixels({&tone, 1}, curves, planes[c], tile.width);
      }
    };
    for (int y = 0; y < tile.height; ++y) {
      if (levels_.empty()) {
        LoadRow(images.input, {}, tile.x, tile.y + y, tile.width, pixels[0]);
      } else {
        LookUpBytes(images.input.At(tile.x, tile.y + y), channels, count, levels_.data(),
                    pixels[0]);
      }
      SeparateChannels(pixels[0], channels, tile.width, planes.pitch(), planes[0]);
      apply_curves(levels_.empty() ? writer_.curves_before : nullptr, false);
      MultiplyColours(writer_.matrix, planes[0], planes.pitch(), tile.width);
      apply_curves(writer_.curves_after, true);
      InterleaveChannels(planes[0], channels, tile.width, planes.pitch(), pixels[0]);
      StoreRow(pixels[0], tile, y, images.output);
    }
  }

 private:
  [[nodiscard]] Tone CurveOf(int channel, bool from_linear) const {
    return {.kind = from_linear ? Tone::Kind::kFromLinear : Tone::Kind::kToLinear,
            .a = writer_.range,
            .curve = channel * Curve::kFloats};
  }

  Recolour::Writer writer_;
  std::vector<float> levels_;  // The light of each u8 level, or empty.
};

}  // namespace

TileWriter PrepareTiles(const Recolour& recolour, const PassSetup& setup) {
  const Recolour::Writer writer = recolour.Placed(OnHost);
  const Shape& input = setup.inputs.input;
  if (writer.from == 3 && writer.to == 3 && writer.grid == nullptr &&
      writer.premultiplied_by == 0 && input.channels <= 4) {
    return MatrixRecolour(writer, input);
  }
  return PrepareTiles<Recolour>(recolour, setup);
}

}  // namespace sluice::cpu
