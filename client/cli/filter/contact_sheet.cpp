#include "client/cli/filter/contact_sheet.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "common/plan/plan.h"

namespace sluice::cli {
namespace {

constexpr int kSheetGap = 8;
constexpr int kChequerSide = 8;
constexpr std::byte kSheetGrey{48};
// The share of samples to clip at each end of the range, so that a hot pixel does not dim the rest.
constexpr double kClippedShare = 0.002;

// The values that are shown as black and as white.
struct Levels {
  double black = std::numeric_limits<double>::infinity();
  double white = -std::numeric_limits<double>::infinity();
};

int ShownChannels(const Shape& shape) { return shape.channels < 3 ? 1 : 3; }

// The levels that suit one image. Its very least and greatest values are left out, as one of them
// may mean "no data".
Levels LevelsOf(const FloatImage& image) {
  std::vector<float> values;
  for (std::size_t i = 0; i < image.samples.size(); ++i) {
    const bool shown = std::cmp_less(i % image.shape.channels, ShownChannels(image.shape));
    if (shown && std::isfinite(image.samples[i])) values.push_back(image.samples[i]);
  }
  if (values.empty()) return {};
  std::ranges::sort(values);
  const auto first = std::ranges::upper_bound(values, values.front());
  const auto last = std::ranges::lower_bound(values, values.back());
  if (first >= last) return {values.front(), values.back()};
  const auto clipped = static_cast<std::ptrdiff_t>(kClippedShare * (last - first));
  return {first[clipped], last[-1 - clipped]};
}

double GainOf(const Thumbnails& pair) {
  return ImageKind{.type = pair.before.shape.type, .output_type = pair.after.shape.type}
      .RangeGain();
}

// The levels that suit both images, in the units of `before`.
Levels SharedLevels(const Thumbnails& pair) {
  const double gain = GainOf(pair);
  if (pair.before.shape.type == SampleType::kU8 &&
      (pair.after.shape.type == SampleType::kU8 || gain != 1)) {
    return {0, 255};
  }
  const Levels before = LevelsOf(pair.before);
  const Levels after = LevelsOf(pair.after);
  const Levels both{std::min(before.black, after.black / gain),
                    std::max(before.white, after.white / gain)};
  return both.black == both.white ? Levels{both.black - 1, both.white + 1} : both;
}

// A value's brightness from 0 to 1. NaN is black.
double Brightness(double value, const Levels& levels) {
  const double share = (value - levels.black) / (levels.white - levels.black);
  return share > 0 ? std::min(share, 1.0) : 0;
}

// Draws an image on a sheet of that `width`, with its top left pixel at `corner`.
void DrawThumbnail(const FloatImage& image, const Levels& levels, std::byte* corner, int width) {
  const Shape& shape = image.shape;
  // In other types than u8, a second or fourth channel is as likely data as alpha, and taking it
  // for alpha would hide the picture.
  const bool alpha = (shape.channels == 2 || shape.channels == 4) && shape.type == SampleType::kU8;
  const float* pixel = image.samples.data();
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x, pixel += shape.channels) {
      const double behind = (x / kChequerSide + y / kChequerSide) % 2 == 0 ? 0.6 : 0.4;
      const double cover = alpha ? pixel[shape.channels - 1] / 255.0 : 1;
      for (int c = 0; c < 3; ++c) {
        const double colour = Brightness(pixel[c % ShownChannels(shape)], levels);
        corner[(y * width + x) * 3 + c] =
            static_cast<std::byte>(std::lround(255 * std::lerp(behind, colour, cover)));
      }
    }
  }
}

}  // namespace

Input DrawContactSheet(std::span<const Thumbnails> pairs) {
  const auto column_width = [](const Thumbnails& pair) {
    return std::max(pair.before.shape.width, pair.after.shape.width) + kSheetGap;
  };
  Shape sheet{.width = kSheetGap, .channels = 3};
  int tallest = 0;
  for (const Thumbnails& pair : pairs) {
    sheet.width += column_width(pair);
    tallest = std::max({tallest, pair.before.shape.height, pair.after.shape.height});
  }
  sheet.height = 2 * tallest + 3 * kSheetGap;

  std::vector<std::byte> pixels(sheet.bytes(), kSheetGrey);
  int left = kSheetGap;
  for (const Thumbnails& pair : pairs) {
    const auto draw = [&](const FloatImage& image, const Levels& levels, int top) {
      DrawThumbnail(image, levels, &pixels[(top * sheet.width + left) * 3], sheet.width);
    };
    const Levels levels = SharedLevels(pair);
    const double gain = GainOf(pair);
    draw(pair.before, levels, kSheetGap + tallest - pair.before.shape.height);
    draw(pair.after, {levels.black * gain, levels.white * gain}, 2 * kSheetGap + tallest);
    left += column_width(pair);
  }
  return {.bytes = Bytes(std::move(pixels)), .raw = sheet};
}

}  // namespace sluice::cli
