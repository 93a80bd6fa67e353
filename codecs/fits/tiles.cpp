#include "codecs/fits/tiles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>
#include <random>
#include <utility>

#include "codecs/codec.h"
#include "codecs/fits/tile_codes.h"
#include "codecs/support/refusals.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {

// Puts the numbers of one tile in their places, row by row.
class TileWriter {
 public:
  using RowPlace = std::function<std::byte*(std::size_t row)>;

  // A row's samples are `step` bytes apart.
  TileWriter(const FitsTile& tile, const FitsSamples& samples, RowPlace place, std::size_t step,
             const Control& control)
      : tile_(tile), samples_(samples), place_(std::move(place)), step_(step), control_(control) {}

  [[nodiscard]] std::size_t count() const { return tile_.samples(); }

  void Write(FitsNumber number) {
    if (++written_ % (1 << 16) == 0) ThrowIfCancelled(control_);
    if (left_in_row_ == 0) {
      at_ = place_(rows_++);
      left_in_row_ = tile_.area.width;
    } else {
      at_ += step_;
    }
    samples_.Write(number, at_);
    --left_in_row_;
  }

 private:
  const FitsTile& tile_;
  const FitsSamples& samples_;
  RowPlace place_;
  std::size_t step_;
  const Control& control_;
  std::byte* at_ = nullptr;
  int left_in_row_ = 0;
  std::size_t rows_ = 0;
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

std::vector<std::int64_t> SidesOfFitsTile(const Hdu& hdu, const CardIndex& header) {
  std::vector<std::int64_t> sides;
  for (const std::int64_t side : hdu.axes) {
    const std::string keyword = std::format("ztile{}", sides.size() + 1);
    sides.push_back(std::min(side, CountIn(header, keyword, sides.empty() ? side : 1)));
    if (sides.back() == 0) throw Corrupt(formats::kFits, "its tiles are empty");
  }
  return sides;
}

}  // namespace

FitsTiles::FitsTiles(const Hdu& hdu, const CardIndex& header)
    : hdu_(hdu),
      header_(header),
      table_(header, hdu.data_bytes),
      grid_(hdu.axes, SidesOfFitsTile(hdu, header)) {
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

  if (grid_.count() != table_.rows() || rice_block_size_ == 0) {
    throw Corrupt(formats::kFits, "its tiles do not add up to its image");
  }
  if (method_ == Method::kHcompress && grid_.TileAt(0).samples() > kMostHcompressPixels) {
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

void FitsTiles::Decode(std::string_view data, const FitsSamples& samples, const PixelPlace& place,
                       std::size_t step, const Control& control) const {
  std::size_t image_bytes = SampleBytes(samples.type());
  for (const std::int64_t side : hdu_.axes) image_bytes *= side;
  std::size_t read = 0;
  for (std::size_t number = 0; number < table_.rows(); ++number) {
    ThrowIfCancelled(control);
    const FitsTile tile = grid_.TileAt(number);
    const auto row_place = [&](std::size_t row) {
      const auto [plane, pixel] = grid_.StartOf(tile, row);
      return place(plane, pixel);
    };
    TileWriter writer(tile, samples, row_place, step, control);
    read += DecodeTile(data, number, writer, control);
    if (read > 8 * (data.size() + image_bytes)) {
      throw Corrupt(formats::kFits, "its tiles claim the same bytes over and over");
    }
  }
}

std::vector<std::byte> FitsTiles::DecodeOne(std::string_view data, const FitsSamples& samples,
                                            const FitsTile& tile) const {
  const std::size_t bytes = SampleBytes(samples.type());
  std::vector<std::byte> decoded(tile.samples() * bytes);
  const Control control;
  TileWriter writer(
      tile, samples, [&](std::size_t row) { return &decoded[row * tile.area.width * bytes]; },
      bytes, control);
  DecodeTile(data, tile.number, writer, control);
  return decoded;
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
