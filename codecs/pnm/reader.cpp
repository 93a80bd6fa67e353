// Netpbm's PBM, PGM, PPM and PAM, and PFM for floats.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "codecs/codec_table.h"
#include "codecs/pnm/header.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {
namespace {

// Samples of over 8 bits are often measurements, and keep their numbers. Alpha is a fraction of the
// type's range, so with it they are widened like those of fewer bits.
bool KeepsPnmNumbers(const PnmHeader& header) {
  return header.shape.type == SampleType::kU16 && !HasAlpha(header.shape);
}

class PnmDecoder {
 public:
  explicit PnmDecoder(const PnmHeader& header) : header_(header), rest_(header.rest) {
    const double full = header.shape.type == SampleType::kU8 ? 255 : 65535;
    const bool widened = !KeepsPnmNumbers(header);
    for (int number = 0; number <= header.maximum; ++number) {
      levels_.push_back(widened ? std::lrint(1.0 * number / header.maximum * full) : number);
    }
    if (header.bitmap) std::ranges::reverse(levels_);
  }

  Warnings Read(ImageView pixels, const Control& control) {
    const Shape& shape = pixels.shape;
    for (int y = 0; y < shape.height; ++y) {
      ThrowIfCancelled(control);
      std::byte* row = pixels.data + y * shape.row_bytes();
      if (shape.type == SampleType::kF32) {
        ReadFloats(pixels.data + (shape.height - 1 - y) * shape.row_bytes());
      } else if (shape.type == SampleType::kU8) {
        ReadRow(std::span(reinterpret_cast<std::uint8_t*>(row), shape.row_bytes()));
      } else {
        ReadRow(std::span(reinterpret_cast<std::uint16_t*>(row), shape.row_bytes() / 2));
      }
    }
    return Remarks();
  }

 private:
  std::string_view TakeBytes(std::size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  void ReadFloats(std::byte* row) {
    const StoredSample sample{StoredSample::Kind::kFloat, sizeof(float),
                              header_.scale < 0 ? std::endian::little : std::endian::big};
    const std::string_view bytes = TakeBytes(header_.shape.row_bytes());
    sample.Convert(reinterpret_cast<const std::byte*>(bytes.data()), bytes.size() / sizeof(float),
                   row, sizeof(float));
  }

  template <class Sample>
  void ReadRow(std::span<Sample> row) {
    if (header_.text) {
      for (Sample& sample : row) sample = LevelOf(TakeNumber());
    } else if (header_.bitmap) {
      const std::string_view bytes = TakeBytes((row.size() + 7) / 8);
      for (std::size_t x = 0; x < row.size(); ++x)
        row[x] = LevelOf(bytes[x / 8] >> (7 - x % 8) & 1);
    } else {
      std::memcpy(row.data(), TakeBytes(row.size_bytes()).data(), row.size_bytes());
      if constexpr (sizeof(Sample) == 2) {
        for (Sample& sample : row) sample = std::rotl(sample, 8);
      }
      if (header_.maximum == std::numeric_limits<Sample>::max()) return;
      for (Sample& sample : row) sample = LevelOf(sample);
    }
  }

  std::uint16_t LevelOf(std::uint32_t number) {
    if (number < levels_.size()) return levels_[number];
    past_maximum_ = true;
    return levels_.back();
  }

  void SkipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kPnmSpace), rest_.size()));
    while (SkipPnmComment(rest_)) {
      has_comments_ = true;
      rest_.remove_prefix(std::min(rest_.find_first_not_of(kPnmSpace), rest_.size()));
    }
  }

  // A bitmap's digits need no space between them.
  std::uint32_t TakeNumber() {
    SkipSpace();
    if (rest_.empty()) throw CutShort(formats::kPnm);
    if (rest_.starts_with('+')) rest_.remove_prefix(1);
    const std::string_view digits = header_.bitmap ? rest_.substr(0, 1) : rest_;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), last_number_);
    if (error != std::errc() || last_number_ >= levels_.size()) {
      throw Corrupt(formats::kPnm, "one of its samples is no number up to its maximum");
    }
    rest_.remove_prefix(end - digits.begin());
    return last_number_;
  }

  Warnings Remarks() {
    Warnings warnings;
    if (header_.text && !header_.bitmap && rest_.empty() && last_number_ > 0 &&
        10 * last_number_ < levels_.size()) {
      warnings.emplace_back("the PNM's last sample may lack digits: no line end follows it");
    }
    const bool comments = header_.has_comments || has_comments_;
    if (comments) warnings.emplace_back("the PNM's comments were dropped");
    SkipSpace();
    if (FormatOfContent(std::as_bytes(std::span(rest_))) == &formats::kPnm) {
      warnings.emplace_back("the PNM's further pictures were dropped: only its first is filtered");
    }
    if (past_maximum_) {
      warnings.emplace_back("samples of the PNM were clipped: they are above its stated maximum");
    }
    if (header_.shape.type == SampleType::kF32 && std::abs(header_.scale) != 1) {
      warnings.emplace_back("the PFM's scale was dropped, and not applied");
    }
    return warnings;
  }

  const PnmHeader& header_;
  std::string_view rest_;
  std::vector<std::uint16_t> levels_;  // The sample for each number of the file.
  std::uint32_t last_number_ = 0;
  bool has_comments_ = false;
  bool past_maximum_ = false;
};

FileInfo ProbePnm(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  const PnmHeader header = ReadPnmHeader(AsText(file));
  FileInfo info = OnePage(header.shape);
  if (KeepsPnmNumbers(header) && header.maximum < 65535)
    info.pages.front().maximum = header.maximum;
  return info;
}

Decoded DecodePnm(std::span<const std::byte> file, ImageView pixels, const Control& control) {
  const PnmHeader header = ReadPnmHeader(AsText(file));
  CheckBuffer(pixels, header.shape);
  return {{.linear = header.shape.type == SampleType::kF32, .lossless = true},
          PnmDecoder(header).Read(pixels, control)};
}

}  // namespace

const FormatReader kPnmReader{ProbePnm, DecodeOnlyPage<DecodePnm>};

}  // namespace sluice::codecs
