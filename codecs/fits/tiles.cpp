#include "codecs/fits/tiles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>
#include <random>

#include "codecs/codec.h"
#include "codecs/fits/tile_codes.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"
#include "common/base/arithmetic.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// Puts the numbers of one tile in their places in the image, whose further axes are its channels.
class TileWriter {
 public:
  TileWriter(const std::vector<std::int64_t>& axes, const std::vector<std::int64_t>& sides,
             const FitsSamples& samples, ImageView pixels, const Control& control)
      : samples_(samples), pixels_(pixels.data), control_(control) {
    std::size_t plane_step = SampleBytes(pixels.shape.type);
    const std::array steps{PixelBytes(pixels.shape), pixels.shape.row_bytes()};
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] > 1) walks_.push_back({axes[i], sides[i], i < 2 ? steps.at(i) : plane_step});
      if (i >= 2) plane_step *= axes[i];
    }
  }

  void Begin(std::size_t tile) {
    at_ = 0;
    count_ = 1;
    for (Walk& walk : walks_) {
      const std::int64_t tiles = DivideUp(walk.image_side, walk.tile_side);
      const std::int64_t first = static_cast<std::int64_t>(tile) % tiles * walk.tile_side;
      tile /= tiles;
      walk.length = std::min(walk.tile_side, walk.image_side - first);
      at_ += first * walk.step;
      count_ *= walk.length;
    }
  }

  [[nodiscard]] std::size_t count() const { return count_; }

  void Write(FitsNumber number) {
    if (++written_ % (1 << 16) == 0) ThrowIfCancelled(control_);
    samples_.Write(number, pixels_ + at_);
    for (Walk& walk : walks_) {
      at_ += walk.step;
      if (++walk.done < walk.length) return;
      at_ -= walk.length * walk.step;
      walk.done = 0;
    }
  }

 private:
  // The way along one axis.
  struct Walk {
    std::int64_t image_side = 0;
    std::int64_t tile_side = 0;
    std::size_t step = 0;     // In bytes.
    std::int64_t length = 0;  // Of this tile, which the image's edge may cut.
    std::int64_t done = 0;
  };

  const FitsSamples& samples_;
  std::byte* pixels_;
  const Control& control_;
  std::vector<Walk> walks_;
  std::size_t at_ = 0;
  std::size_t count_ = 0;
  std::size_t written_ = 0;
};

namespace {

constexpr std::size_t kDitherCount = 10'000;
constexpr std::size_t kMostHcompressPixels = 1 << 25;

// The standard's series of numbers between 0 and 1.
const std::vector<float>& DitherSeries() {
  static const std::vector<float> series = [] {
    std::minstd_rand0 random;  // NOLINT(bugprone-random-generator-seed): the standard fixes it
    std::vector<float> numbers(kDitherCount);
    for (float& number : numbers) number = static_cast<float>(1.0 * random() / random.modulus);
    return numbers;
  }();
  return series;
}

// Floats are mostly compressed as integers, with a scale and a zero for each tile. The noise that
// was added before they were rounded is taken off again.
class TileQuantization {
 public:
  TileQuantization(const CardIndex& header, std::size_t row, double scale, double zero)
      : scale_(scale), zero_(zero) {
    const std::string_view method = header.Text("zquantiz");
    dithered_ = method.starts_with("SUBTRACTIVE_DITHER");
    keeps_zero_ = method == "SUBTRACTIVE_DITHER_2";
    StartAt(row + CountIn(header, "zdither0", 1) + kDitherCount - 1);
  }

  // Call it for every sample, missing or not.
  double Restore(double number) {
    constexpr double kExactZero = -2147483646;
    if (!dithered_) return number * scale_ + zero_;
    const double noise = DitherSeries()[next_];
    if (++next_ == kDitherCount) StartAt(seed_ + 1);
    return keeps_zero_ && number == kExactZero ? 0 : (number - noise + 0.5) * scale_ + zero_;
  }

 private:
  void StartAt(std::size_t seed) {
    seed_ = seed % kDitherCount;
    next_ = static_cast<std::size_t>(DitherSeries()[seed_] * 500);
  }

  double scale_;
  double zero_;
  bool dithered_ = false;
  bool keeps_zero_ = false;
  std::size_t seed_ = 0;
  std::size_t next_ = 0;
};

// The size of the numbers follows from that of the tile, as writers differ in it. `shuffled` has
// the first bytes of all numbers, then the second, and so on.
template <class Take>
void TakeBareNumbers(std::string_view tile, std::size_t count, bool real, bool shuffled,
                     const Take& take) {
  const std::size_t size = tile.size() / count;
  if (size * count != tile.size() || !std::has_single_bit(size) || size > 8 || (real && size < 4)) {
    throw DamagedTile();
  }
  std::array<char, 8> bytes{};
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t b = 0; b < size; ++b) bytes[b] = tile[shuffled ? b * count + i : i * size + b];
    take(StoredFitsNumber({bytes.data(), size}, real));
  }
}

template <class Take>
void TakeGzippedNumbers(std::string_view tile, std::size_t count, int bits, bool real,
                        bool shuffled, const Take& take, const Control& control) {
  Gunzip gzip(tile);
  const std::string_view bytes = gzip.Take(count * std::max(4, std::abs(bits) / 8) + 1, control);
  if (!gzip.ended()) throw DamagedTile();
  TakeBareNumbers(bytes, count, real, shuffled, take);
}

}  // namespace

FitsTiles::FitsTiles(const Hdu& hdu, const CardIndex& header)
    : hdu_(hdu), header_(header), table_(header, hdu.data_bytes) {
  static const std::map<std::string_view, Method> methods{
      {"NOCOMPRESS", Method::kNone},      {"GZIP_1", Method::kGzip},
      {"GZIP_2", Method::kShuffledGzip},  {"RICE_1", Method::kRice},
      {"RICE_ONE", Method::kRice},        {"PLIO_1", Method::kPlio},
      {"HCOMPRESS_1", Method::kHcompress}};
  const auto method = methods.find(header.Text("zcmptype"));
  if (method == methods.end()) {
    throw Unsupported(formats::kFits, "the tile compression " + Quoted(header.Text("zcmptype")));
  }
  method_ = method->second;
  if (table_.Has("null_pixel_mask")) throw Unsupported(formats::kFits, "masks in its tiles");

  for (int i = 1; header.Has(std::format("zname{}", i)); ++i) {
    const std::string name = Lower(header.Text(std::format("zname{}", i)));
    const std::string value = std::format("zval{}", i);
    if (name == "blocksize") rice_block_size_ = CountIn(header, value);
    if (name == "bytepix") rice_bytes_ = CountIn(header, value);
    if (name == "smooth") smooth_ = header.Text(value) == "T" || header.Number(value) > 0;
  }
  if (method_ == Method::kRice && rice_bytes_ != 1 && rice_bytes_ != 2 && rice_bytes_ != 4) {
    throw Unsupported(formats::kFits, std::format("Rice codes of {} bytes", rice_bytes_));
  }

  std::size_t tile_samples = 1;
  for (const std::int64_t side : hdu.axes) {
    const std::string keyword = std::format("ztile{}", sides_.size() + 1);
    sides_.push_back(std::min(side, CountIn(header, keyword, sides_.empty() ? side : 1)));
    if (sides_.back() == 0) throw Corrupt(formats::kFits, "its tiles are empty");
    tile_samples *= sides_.back();
    count_ *= DivideUp(side, sides_.back());
  }
  if (count_ != table_.rows() || rice_block_size_ == 0) {
    throw Corrupt(formats::kFits, "its tiles do not add up to its image");
  }
  if (method_ == Method::kHcompress && tile_samples > kMostHcompressPixels) {
    throw Unsupported(formats::kFits,
                      std::format("HCOMPRESS tiles of over {} pixels", kMostHcompressPixels));
  }
}

std::optional<std::int64_t> FitsTiles::Blank() const {
  if (hdu_.bits < 0) return std::nullopt;
  if (header_.Has("blank")) return header_.Integer("blank");
  if (!table_.Has("zblank")) return header_.Integer("zblank");
  return hdu_.bits == 8 ? 255 : std::int64_t{-1} << (hdu_.bits - 1);
}

void FitsTiles::Decode(std::string_view data, const FitsSamples& samples, ImageView pixels,
                       const Control& control) const {
  TileWriter writer(hdu_.axes, sides_, samples, pixels, control);
  std::size_t read = 0;
  for (std::size_t row = 0; row < count_; ++row) {
    ThrowIfCancelled(control);
    writer.Begin(row);
    read += DecodeTile(data, row, writer, control);
    if (read > 8 * (data.size() + pixels.shape.bytes())) {
      throw Corrupt(formats::kFits, "its tiles claim the same bytes over and over");
    }
  }
}

std::size_t FitsTiles::DecodeTile(std::string_view data, std::size_t row, TileWriter& writer,
                                  const Control& control) const {
  const std::size_t count = writer.count();
  const std::string_view tile = table_.ArrayAt(data, row, "compressed_data").bytes;
  // A tile that could not be quantized has its numbers as they are, in another column.
  if (tile.empty()) {
    const auto write = [&](FitsNumber number) { writer.Write(number); };
    const FitsTable::Array bare = table_.ArrayAt(data, row, "uncompressed_data");
    const std::string_view gzipped = table_.ArrayAt(data, row, "gzip_compressed_data").bytes;
    if (gzipped.empty()) {
      TakeBareNumbers(bare.bytes, count, bare.real, /*shuffled=*/false, write);
      return bare.bytes.size();
    }
    TakeGzippedNumbers(gzipped, count, hdu_.bits, hdu_.bits < 0, /*shuffled=*/false, write,
                       control);
    return gzipped.size();
  }

  // A setting is in a column where it differs from tile to tile, and otherwise in the header.
  const auto setting = [&](const std::string& name) -> std::optional<FitsNumber> {
    if (table_.Has(name)) return table_.NumberAt(data, row, name);
    return header_.Number(name);
  };
  const std::optional<FitsNumber> blank = setting("zblank");
  std::optional<TileQuantization> quantization;
  if (const auto scale = setting("zscale"); scale && header_.Text("zquantiz") != "NONE") {
    quantization.emplace(header_, row, *scale, setting("zzero").value_or(0));
  }
  const auto take = [&](FitsNumber number) {
    const FitsNumber restored =
        quantization ? quantization->Restore(static_cast<double>(number)) : number;
    writer.Write(number == blank ? NAN : restored);
  };

  const bool real = hdu_.bits < 0 && !quantization;
  switch (method_) {
    case Method::kNone:
      TakeBareNumbers(tile, count, real, /*shuffled=*/false, take);
      break;
    case Method::kGzip:
    case Method::kShuffledGzip:
      TakeGzippedNumbers(tile, count, hdu_.bits, real, method_ == Method::kShuffledGzip, take,
                         control);
      break;
    case Method::kRice:
      DecodeRice(tile, count, rice_block_size_, static_cast<int>(rice_bytes_), take);
      break;
    case Method::kPlio: {
      // PLIO has no negative numbers, so cfitsio stores unsigned samples without their BZERO.
      const int zero = hdu_.bits == 16 && header_.Number("bzero") == 32768 ? 32768 : 0;
      DecodePlio(tile, count, [&](FitsNumber number) { take(number - zero); });
      break;
    }
    case Method::kHcompress:
      DecodeHcompress(tile, count, smooth_, take, control);
  }
  return tile.size();
}

bool IsTileCard(std::string_view card) {
  const KeywordParts keyword(card);
  return IsTableCard(card) ||
         (keyword.pattern == "extname" && CardText(card) == "COMPRESSED_IMAGE") ||
         keyword.IsAnyOf({"zimage",  "zcmptype", "zbitpix",  "znaxis",   "znaxis#",  "ztile#",
                          "zname#",  "zval#",    "zmaskcmp", "zquantiz", "zdither#", "zblank",
                          "zscale",  "zzero",    "zsimple",  "ztension", "zextend",  "zblocked",
                          "zpcount", "zgcount",  "zhecksum", "zdatasum"});
}

}  // namespace sluice::codecs
