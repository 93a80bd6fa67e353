#include <fitsio.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <memory>
#include <new>

#include "codecs/codec_table.h"
#include "codecs/fits/header.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/base/text.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {
namespace {

constexpr int kMaxAxes = 9;
constexpr int kMaxEmptyHdus = 100;
constexpr std::size_t kSamplesAtOnce = 1 << 16;

void CloseFits(fitsfile* fits) {
  int status = 0;
  fits_close_file(fits, &status);
}

// Reads the first header and data unit (HDU) that has pixels. cfitsio is never moved to a table, so
// it decompresses nothing.
class FitsReader {
 public:
  explicit FitsReader(std::span<const std::byte> file)
      : file_(file, formats::kFits),
        memory_(const_cast<std::byte*>(file.data())),
        size_(file.size()) {
    CheckAxisCount(0);
    fitsfile* opened = nullptr;
    // cfitsio reads commands in a name, so this one is fixed.
    fits_open_memfile(&opened, "image", READONLY, &memory_, &size_, 0, nullptr, &status_);
    fits_.reset(opened);
    for (int empty = 0; !ReadAxes(); ++empty) {
      if (empty == 0) primary_ = Cards();
      if (empty == kMaxEmptyHdus || !HasExtension()) throw Unsupported(formats::kFits, "no image");
      if (!file_.HasAt(end_, "XTENSION= 'IMAGE")) {
        throw Unsupported(formats::kFits,
                          "a table or a tile-compressed image before any plain image");
      }
      CheckAxisCount(end_);
      fits_movrel_hdu(fits_.get(), 1, nullptr, &status_);
      skipped_ = empty;
    }
  }
  FitsReader(const FitsReader&) = delete;
  FitsReader& operator=(const FitsReader&) = delete;

  PageInfo Describe() {
    const double scale = Number("BSCALE").value_or(1);
    const double zero = Number("BZERO").value_or(0);
    SampleType type = SampleType::kF32;
    if (scale == 1 && bits_ == BYTE_IMG && zero == 0) type = SampleType::kU8;
    if (scale == 1 && bits_ == SHORT_IMG && zero == 0) type = SampleType::kI16;
    if (scale == 1 && bits_ == SHORT_IMG && zero == 32768) type = SampleType::kU16;
    std::int64_t planes = 1;
    for (std::size_t i = 2; i < axes_.size(); ++i)
      planes = std::min(planes, kTooMany) * std::min<std::int64_t>(axes_[i], kTooMany);
    PageInfo info{.shape = CheckedShape(formats::kFits, axes_[0], axes_[1], planes, type)};
    file_.Require(start_, info.shape.samples() * (std::abs(bits_) / 8));
    file_.Require(0, end_);
    if (const auto blank = Number("BLANK"); blank && bits_ > 0) {
      info.nodata = type == SampleType::kF32 ? NAN : ToFloat(*blank + zero);
    }
    return info;
  }

  void ReadPixels(ImageView pixels, const Cancelled& cancelled) {
    constexpr std::array kTypes{TBYTE, TUSHORT, TSHORT, TFLOAT};
    const Shape& shape = pixels.shape;
    const std::size_t sample_bytes = SampleBytes(shape.type);
    const auto copy = StoredSample::Native(shape.type);
    float blank = NAN;
    const bool blank_to_nan = shape.type == SampleType::kF32 && bits_ > 0;
    std::vector<std::byte> run(std::min(kSamplesAtOnce, shape.pixels()) * sample_bytes);
    for (int plane = 0; plane < shape.channels; ++plane) {
      for (std::size_t done = 0; done < shape.pixels(); done += kSamplesAtOnce) {
        ThrowIfCancelled(cancelled);
        const std::size_t count = std::min(kSamplesAtOnce, shape.pixels() - done);
        const std::size_t first = 1 + plane * shape.pixels() + done;
        int any_blank = 0;
        fits_read_img(fits_.get(), kTypes.at(static_cast<int>(shape.type) - 1),
                      static_cast<LONGLONG>(first), static_cast<LONGLONG>(count),
                      blank_to_nan ? &blank : nullptr, run.data(), &any_blank, &status_);
        if (status_ == NUM_OVERFLOW) status_ = 0;  // An f64 became the largest f32.
        Check();
        copy.Convert(run.data(), count,
                     pixels.data + done * PixelBytes(shape) + plane * sample_bytes,
                     PixelBytes(shape));
      }
    }
  }

  Decoded ReadMetadata() {
    FitsHeader header;
    header.cards = Cards();
    header.primary = primary_;
    Decoded decoded{.metadata = {.lossless = true,
                                 .channel_axes = {axes_.begin() + 2, axes_.end()},
                                 .native = std::make_shared<FitsHeader>(std::move(header))}};
    const StoredSample sample{bits_ < 0 ? StoredSample::Kind::kFloat : StoredSample::Kind::kSigned,
                              std::abs(bits_) / 8};
    if (sample.loses_digits()) decoded.warnings.push_back(sample.LostDigitsWarning());
    if (skipped_ > 0 || HasExtension()) {
      decoded.warnings.emplace_back(
          "the FITS file's other extensions were dropped: only its first image is filtered");
    }
    return decoded;
  }

 private:
  static constexpr std::int64_t kTooMany = std::int64_t{1} << 31;

  void Check() const {
    if (status_ == 0) return;
    if (status_ == MEMORY_ALLOCATION) throw std::bad_alloc();
    if (status_ == END_OF_FILE || status_ == READ_ERROR || status_ == NO_END)
      throw CutShort(formats::kFits);
    std::array<char, FLEN_STATUS> cause{};
    fits_get_errstatus(status_, cause.data());
    throw Corrupt(formats::kFits, cause.data());
  }

  // Call it before cfitsio reads the header at `start`, as cfitsio keeps the axes in arrays of
  // fixed size.
  void CheckAxisCount(std::size_t start) const {
    const std::string_view card =
        file_.Bytes(start, kFitsBlockBytes).substr(2 * kFitsCardBytes, kFitsCardBytes);
    const std::optional<double> axes = ParseNumber(Trim(card.substr(9, card.find('/') - 9)));
    if (!card.starts_with("NAXIS   =") || !axes)
      throw Corrupt(formats::kFits, "its third card is not NAXIS");
    if (*axes > kMaxAxes || *axes == 1)
      throw Unsupported(formats::kFits, std::format("NAXIS = {}", *axes));
  }

  // Reads the current HDU's layout, and returns whether it has pixels.
  bool ReadAxes() {
    Check();
    int count = 0;
    LONGLONG header = 0;
    LONGLONG start = 0;
    LONGLONG end = 0;
    axes_.assign(kMaxAxes, 0);
    fits_get_img_paramll(fits_.get(), kMaxAxes, &bits_, &count, axes_.data(), &status_);
    fits_get_hduaddrll(fits_.get(), &header, &start, &end, &status_);
    Check();
    axes_.resize(std::clamp(count, 0, kMaxAxes));
    start_ = start;
    end_ = end;
    return count >= 2 && std::ranges::count(axes_, 0) == 0;
  }

  [[nodiscard]] bool HasExtension() const { return file_.HasAt(end_, "XTENSION"); }

  std::optional<double> Number(const char* keyword) {
    double value = 0;
    int status = 0;
    fits_read_key_dbl(fits_.get(), keyword, &value, nullptr, &status);
    return status == 0 ? std::optional(value) : std::nullopt;
  }

  FitsCards Cards() {
    int count = 0;
    fits_get_hdrspace(fits_.get(), &count, nullptr, &status_);
    FitsCards cards;
    for (int number = 1; number <= count; ++number) {
      std::array<char, FLEN_CARD> card{};
      fits_read_record(fits_.get(), number, card.data(), &status_);
      if (OutlivesFiltering(card.data())) cards.emplace_back(card.data());
    }
    Check();
    return cards;
  }

  FileView file_;
  void* memory_;  // cfitsio keeps the addresses of these two.
  std::size_t size_;
  int status_ = 0;
  std::unique_ptr<fitsfile, void (*)(fitsfile*)> fits_{nullptr, CloseFits};
  std::optional<FitsCards> primary_;
  int skipped_ = 0;
  int bits_ = 0;
  std::vector<LONGLONG> axes_;
  std::size_t start_ = 0;  // Of the current HDU's data.
  std::size_t end_ = 0;
};

FileInfo ProbeFits(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  return {.pages = {FitsReader(file).Describe()}};
}

Decoded DecodeFits(std::span<const std::byte> file, ImageView pixels, const Cancelled& cancelled) {
  FitsReader reader(file);
  CheckBuffer(pixels, reader.Describe().shape);
  reader.ReadPixels(pixels, cancelled);
  return reader.ReadMetadata();
}

}  // namespace

const FormatReader kFitsReader{ProbeFits, DecodeOnlyPage<DecodeFits>};

}  // namespace sluice::codecs
