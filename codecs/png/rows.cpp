#include "codecs/png/rows.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "codecs/codec.h"
#include "codecs/compression/inflate.h"
#include "codecs/png/row_filter.h"
#include "codecs/support/pixels.h"
#include "common/base/byte_order.h"

namespace sluice::codecs {
namespace {

using ByteLanes = std::uint8_t __attribute__((vector_size(8)));
using WideLanes = std::int16_t __attribute__((vector_size(16)));

// Rows are read and written eight bytes at a time, so their copies have that many spare on each
// side.
constexpr std::size_t kRowMargin = sizeof(ByteLanes);

WideLanes LoadLanes(const std::uint8_t* bytes) {
  ByteLanes lanes;
  std::memcpy(&lanes, bytes, sizeof lanes);
  return __builtin_convertvector(lanes, WideLanes);
}

void StoreLanes(WideLanes wide, std::uint8_t* bytes) {
  const auto lanes = __builtin_convertvector(wide, ByteLanes);
  std::memcpy(bytes, &lanes, sizeof lanes);
}

template <png::Filter kFilter>
WideLanes PredictLanes(WideLanes left, WideLanes up, WideLanes corner) {
  if (kFilter == png::kPaeth) return png::PredictPaeth(left, up, corner);
  if (kFilter == png::kAverage) return (left + up) >> 1;
  return kFilter == png::kSub ? left : up;
}

// Two rows as the file has their bytes, with zeros before each.
class RowPair {
 public:
  explicit RowPair(std::size_t length) : bytes_(2 * (length + 2 * kRowMargin)) {}
  RowPair(const RowPair&) = delete;
  RowPair& operator=(const RowPair&) = delete;

  void Advance() { std::swap(own, above); }

 private:
  std::vector<std::uint8_t> bytes_;

 public:
  std::uint8_t* own = &bytes_[kRowMargin];
  std::uint8_t* above = &bytes_[bytes_.size() / 2 + kRowMargin];
};

// Either way between the host's order of a sample's bytes and PNG's.
void CopyPngRow(const void* from, void* to, const Shape& shape) {
  const std::size_t length = shape.row_bytes();
  if (shape.type == SampleType::kU16) {
    return CopyReversed<2>(static_cast<const std::byte*>(from), 2, length / 2,
                           static_cast<std::byte*>(to));
  }
  std::memcpy(to, from, length);
}

template <png::Filter kFilter>
void FilterRow(const RowPair& rows, std::size_t length, std::size_t pixel, std::uint8_t* out) {
  const std::uint8_t* own = rows.own;
  const std::uint8_t* above = rows.above;
  const auto filtered = [&](std::size_t at) {
    return LoadLanes(own + at) - PredictLanes<kFilter>(LoadLanes(own + at - pixel),
                                                       LoadLanes(above + at),
                                                       LoadLanes(above + at - pixel));
  };
  std::size_t at = 0;
  for (; at + sizeof(ByteLanes) <= length; at += sizeof(ByteLanes))
    StoreLanes(filtered(at), out + at);
  std::uint8_t last[sizeof(ByteLanes)];
  StoreLanes(filtered(at), last);
  std::memcpy(out + at, last, length - at);
}

// A pixel at a time, with its bytes side by side. What is stored past it is then overwritten.
template <png::Filter kFilter>
void UnfilterRow(const std::uint8_t* in, const RowPair& rows, std::size_t length,
                 std::size_t pixel) {
  std::uint8_t* own = rows.own;
  const std::uint8_t* above = rows.above;
  WideLanes left{};
  WideLanes corner{};
  for (std::size_t at = 0; at < length; at += kFilter == png::kUp ? sizeof(ByteLanes) : pixel) {
    const WideLanes up = LoadLanes(above + at);
    left = (LoadLanes(in + at) + PredictLanes<kFilter>(left, up, corner)) & 255;
    corner = up;
    StoreLanes(left, own + at);
  }
}

}  // namespace

void FilterPngRows(ConstImageView pixels, int top, int rows, bool adapts, std::uint8_t* out) {
  constexpr int kRowsInChoice = 16;
  const Shape& shape = pixels.shape;
  const std::size_t length = shape.row_bytes();
  const std::size_t pixel = PixelBytes(shape);
  RowPair pair(length);
  if (top > 0) CopyPngRow(pixels.data + (top - 1) * length, pair.above, shape);
  png::Filter filter = png::kSub;
  for (int y = top; y < top + rows; ++y, out += length + 1, pair.Advance()) {
    CopyPngRow(pixels.data + y * length, pair.own, shape);
    // The first row has none above it, so it says little of the next.
    if (adapts && ((y - top) % kRowsInChoice == 0 || y == 1)) {
      filter = png::Row{pair.own, pair.above, static_cast<std::uint32_t>(length),
                        static_cast<unsigned>(pixel), 0}
                   .Choose(Team<32>(0));
    }
    *out = filter;
    if (filter == png::kSub) FilterRow<png::kSub>(pair, length, pixel, out + 1);
    if (filter == png::kAverage) FilterRow<png::kAverage>(pair, length, pixel, out + 1);
    if (filter == png::kPaeth) FilterRow<png::kPaeth>(pair, length, pixel, out + 1);
  }
}

bool ReadPlainPng(const PngFile& file, ImageView pixels, const Control& control) {
  constexpr std::size_t kBandBytes = 256 << 10;  // So that its rows are still in cache.
  const Shape& shape = pixels.shape;
  const std::size_t length = shape.row_bytes();
  const std::size_t pixel = PixelBytes(shape);
  const std::size_t height = shape.height;
  const std::size_t band_rows = std::min(kBandBytes / (length + 1) + 1, height);
  std::vector<std::uint8_t> band(band_rows * (length + 1) + kRowMargin);
  std::vector<std::string_view> pieces;
  pieces.reserve(file.pixels.size());
  for (const PngChunkView& chunk : file.pixels) pieces.push_back(chunk.data());
  StreamInflater inflater(pieces);
  RowPair pair(length);
  for (std::size_t y = 0; y < height; ++y, pair.Advance()) {
    if (y % band_rows == 0) {
      ThrowIfCancelled(control);
      if (!inflater.Read({band.data(), std::min(band_rows, height - y) * (length + 1)}))
        return false;
    }
    const std::uint8_t* in = &band[y % band_rows * (length + 1)];
    const unsigned filter = *in++;
    if (filter > png::kPaeth) return false;
    if (filter == png::kNone) std::memcpy(pair.own, in, length);
    if (filter == png::kSub) UnfilterRow<png::kSub>(in, pair, length, pixel);
    if (filter == png::kUp) UnfilterRow<png::kUp>(in, pair, length, pixel);
    if (filter == png::kAverage) UnfilterRow<png::kAverage>(in, pair, length, pixel);
    if (filter == png::kPaeth) UnfilterRow<png::kPaeth>(in, pair, length, pixel);
    CopyPngRow(pair.own, pixels.data + y * length, shape);
  }
  return inflater.Ends();
}

}  // namespace sluice::codecs
