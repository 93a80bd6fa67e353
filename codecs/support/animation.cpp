#include "codecs/support/animation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "codecs/codec.h"
#include "codecs/metadata/exif.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// Both have straight alpha.
template <class Sample>
void BlendPatchRow(const std::byte* patch, std::byte* canvas, const Shape& shape) {
  constexpr double kOpaque = std::numeric_limits<Sample>::max();
  const auto* over = reinterpret_cast<const Sample*>(patch);
  auto* under = reinterpret_cast<Sample*>(canvas);
  const int last = shape.channels - 1;
  for (int x = 0; x < shape.width; ++x, over += shape.channels, under += shape.channels) {
    if (over[last] == 0) continue;
    const double behind = under[last] * (1 - over[last] / kOpaque);
    const double alpha = over[last] + behind;
    for (int c = 0; c < last; ++c) {
      under[c] = std::lround((1.0 * over[c] * over[last] + under[c] * behind) / alpha);
    }
    under[last] = std::lround(alpha);
  }
}

}  // namespace

FileInfo WithFrames(FileInfo still, std::size_t count, const ProbeOptions& options) {
  if (!options.all_frames || count < 2) return still;
  options.CheckPageCount(count);
  PageInfo frame = still.pages.front();
  frame.frame = true;
  return {.pages = std::vector(count, frame)};
}

void FinishFrames(std::span<Page> pages, std::size_t count, std::span<const double> milliseconds,
                  std::uint32_t plays, Warnings& warnings) {
  if (pages.size() == 1) {
    if (count > 1) WarnOnce(warnings, kAnimationWarning);
    return;
  }
  // A stack holds a profile for each page, which must not multiply a vast one.
  constexpr std::size_t kLargestRepeatedProfile = 64 << 10;
  const Metadata& first = pages.front().metadata;
  Metadata later{.implied_profile = first.implied_profile, .lossless = first.lossless};
  if (first.icc.size() <= kLargestRepeatedProfile) later.icc = first.icc;
  if (const int orientation = ExifOrientation(first.exif); orientation != 1) {
    later.exif = ExifOfOrientation(orientation);
  }
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (i > 0) pages[i].metadata = later;
    pages[i].metadata.timing = {milliseconds[i], plays};
  }
}

std::vector<std::int64_t> FrameStarts(std::span<const Page> pages) {
  std::vector<std::int64_t> starts{0};
  double time = 0;
  for (const Page& page : pages)
    starts.push_back(std::llround(time += TimingOf(page).milliseconds));
  return starts;
}

void FrameCanvas::Show(const Patch& patch, ImageView frame) {
  const Shape& shape = patch.pixels.shape;
  const std::size_t pixel_bytes = PixelBytes(shape_);
  const auto row = [&](int y) {
    return canvas_.data() + (patch.y + y) * shape_.row_bytes() + patch.x * pixel_bytes;
  };
  std::vector<std::byte> before;
  if (patch.disposal == Disposal::kRestore) before = canvas_;
  const auto blend =
      shape.type == SampleType::kU8 ? BlendPatchRow<std::uint8_t> : BlendPatchRow<std::uint16_t>;
  for (int y = 0; y < shape.height; ++y) {
    const std::byte* in = patch.pixels.data + y * shape.row_bytes();
    if (patch.blends && HasAlpha(shape)) {
      blend(in, row(y), shape);
    } else {
      std::copy_n(in, shape.row_bytes(), row(y));
    }
  }
  CopyWindow({canvas_.data(), shape_}, 0, 0, frame);

  if (patch.disposal == Disposal::kRestore) canvas_ = std::move(before);
  if (patch.disposal != Disposal::kClear) return;
  for (int y = 0; y < shape.height; ++y) std::fill_n(row(y), shape.row_bytes(), std::byte{0});
}

}  // namespace sluice::codecs
