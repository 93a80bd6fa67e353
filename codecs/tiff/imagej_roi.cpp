#include "codecs/tiff/imagej_roi.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "codecs/support/file_view.h"
#include "codecs/tiff/slices.h"

namespace sluice::codecs {
namespace {

// An ROI is big-endian, whatever the order of its TIFF.
class ImageJRoi {
 public:
  static constexpr std::size_t kHeaderBytes = 64;

  ImageJRoi(std::string& bytes, int left, int top) : bytes_(bytes), shift_{-left, -top} {}

  // The bounds are whole pixels, and so are an outline's points, which count from their corner.
  bool ShiftBounds(const Shape& result) {
    const std::array sides{result.width, result.height};
    for (const int axis : {0, 1}) {
      const std::size_t first = axis == 0 ? kLeft : kTop;
      const int low = Bound(first) + shift_.at(axis);
      const int high = Bound(first + 4) + shift_.at(axis);
      if (high < 0 || (high == 0 && low < 0) || low >= sides.at(axis)) return false;
      if (low < kLeastBound || high >= kLeastBound + 0x10000) return false;
      Put(first, 2, low);
      Put(first + 4, 2, high);
    }
    return true;
  }

  // Some kinds also have coordinates as floats, which count from the picture's corner.
  bool ShiftFloats() {
    if (const std::size_t floats = Get(kPathLength, 4); floats > 0) return ShiftPath(floats);
    const int type = static_cast<int>(Get(kType, 1));
    const bool fine = (Get(kOptions, 2) & kSubPixelOption) != 0;
    if (type == kRectangle || type == kOval) return !fine || ShiftPoints(kEnds, 1);
    if (type == kLine) return ShiftPoints(kEnds, 2);

    const std::size_t points = Get(kPoints, 2) != 0 ? Get(kPoints, 2) : Get(kEnds, 4);
    const std::uint32_t subtype = Get(kSubtype, 2);
    if (subtype == kEllipse || subtype == kRotatedRectangle) ShiftPoints(kEnds, 2);
    if (!fine) return true;
    const std::size_t xs = kHeaderBytes + 4 * points;
    if (xs + 8 * points > bytes_.size()) return false;
    for (std::size_t i = 0; i < 2 * points; ++i) ShiftFloat(xs + 4 * i, i < points ? 0 : 1);
    return true;
  }

  // Its place is a page, or else a slice of a hyperstack. Both count from 1, and 0 is for all.
  bool MoveInDepth(const ImageJStack& stack, const PageChange& change) {
    if (const std::size_t page = Get(kPosition, 4); page > 0) {
      const std::size_t in_frame = stack.channels * stack.slices;
      const std::size_t slice = (page - 1) % in_frame / stack.channels;
      const std::optional<int> now = SliceInResult(change, static_cast<double>(slice));
      if (!now || page > in_frame * stack.frames) return false;
      Put(kPosition, 4,
          ((page - 1) / in_frame * change.depth.to + *now) * stack.channels +
              (page - 1) % stack.channels + 1);
    }
    const std::size_t second = Get(kSecondHeader, 4);
    if (second == 0 || second + kCounters + 4 > bytes_.size()) return true;
    if (Get(second + kCounters, 4) != 0) return false;  // Each of its points has a page.
    const std::uint32_t slice = Get(second + kSlice, 4);
    if (slice == 0) return true;
    const std::optional<int> now = SliceInResult(change, slice - 1);
    if (now) Put(second + kSlice, 4, *now + 1);
    return now.has_value();
  }

 private:
  // The places of the header's fields.
  static constexpr std::size_t kType = 6, kTop = 8, kLeft = 10, kPoints = 16, kEnds = 18,
                               kPathLength = 36, kSubtype = 48, kOptions = 50, kPosition = 56,
                               kSecondHeader = 60;
  static constexpr std::size_t kSlice = 8, kCounters = 48;  // In the second header.
  static constexpr int kRectangle = 1, kOval = 2, kLine = 3;
  static constexpr std::uint32_t kEllipse = 3, kRotatedRectangle = 5, kSubPixelOption = 128;
  static constexpr int kLeastBound = -5000;  // ImageJ reads any lower one as unsigned.

  [[nodiscard]] std::uint32_t Get(std::size_t at, std::size_t count) const {
    return AsNumber(std::string_view(bytes_).substr(at, count), std::endian::big);
  }

  void Put(std::size_t at, std::size_t count, std::uint32_t number) {
    for (std::size_t i = count; i-- > 0; number >>= 8) bytes_[at + i] = static_cast<char>(number);
  }

  [[nodiscard]] int Bound(std::size_t at) const {
    const int bound = static_cast<int>(Get(at, 2));
    return bound >= kLeastBound + 0x10000 ? bound - 0x10000 : bound;
  }

  void ShiftFloat(std::size_t at, std::size_t axis) {
    const float moved = std::bit_cast<float>(Get(at, 4)) + static_cast<float>(shift_.at(axis));
    Put(at, 4, std::bit_cast<std::uint32_t>(moved));
  }

  bool ShiftPoints(std::size_t at, std::size_t points) {
    if (at + 8 * points > bytes_.size()) return false;
    for (std::size_t i = 0; i < 2 * points; ++i) ShiftFloat(at + 4 * i, i % 2);
    return true;
  }

  // A composite ROI is a path: each segment's kind, and then its points.
  bool ShiftPath(std::size_t floats) {
    constexpr std::array<std::size_t, 5> kPointsOfKind{1, 1, 2, 3, 0};
    const std::size_t end = kHeaderBytes + 4 * floats;
    if (end > bytes_.size()) return false;
    for (std::size_t at = kHeaderBytes; at < end;) {
      const auto kind = std::bit_cast<float>(Get(at, 4));
      if (std::isnan(kind) || kind < 0 || kind >= kPointsOfKind.size()) return false;
      const std::size_t points = kPointsOfKind.at(static_cast<std::size_t>(kind));
      if (!ShiftPoints(at + 4, points)) return false;
      at += 4 + 8 * points;
    }
    return true;
  }

  std::string& bytes_;
  std::array<int, 2> shift_;
};

}  // namespace

bool MoveImageJRoi(std::string& roi, const PageChange& change) {
  const double left = change.coordinates.x.offset;
  const double top = change.coordinates.y.offset;
  const auto whole = [](double shift) {
    return shift == std::floor(shift) && std::abs(shift) < 1e5;
  };
  if (change.scales() || change.turns() || !whole(left) || !whole(top)) return false;
  if (roi.size() < ImageJRoi::kHeaderBytes || !roi.starts_with("Iout")) return false;
  ImageJRoi editor(roi, static_cast<int>(left), static_cast<int>(top));
  return editor.ShiftBounds(change.to) && editor.ShiftFloats();
}

bool MoveImageJRoiInDepth(std::string& roi, const ImageJStack& stack, const PageChange& change) {
  return roi.size() >= ImageJRoi::kHeaderBytes && roi.starts_with("Iout") &&
         ImageJRoi(roi, 0, 0).MoveInDepth(stack, change);
}

}  // namespace sluice::codecs
