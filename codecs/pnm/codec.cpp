// Netpbm's PBM, PGM and PPM, whose pixels OpenCV codes, and PFM for floats.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/support/file_view.h"
#include "codecs/support/opencv.h"
#include "codecs/support/pixels.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kSpace = " \t\r\n\v\f";

void SkipTo(std::string_view& text, std::size_t position) {
  if (position >= text.size()) throw CutShort(formats::kPnm);
  text.remove_prefix(position);
}

// Takes the header's next number off `text`, with the one space that ends it.
template <class Number = std::int64_t>
Number TakeNumber(std::string_view& text) {
  SkipTo(text, text.find_first_not_of(kSpace));
  while (text.starts_with('#')) {
    SkipTo(text, text.find_first_of("\r\n"));
    SkipTo(text, text.find_first_not_of(kSpace));
  }
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  SkipTo(text, end - text.data());
  if (error != std::errc{} || kSpace.find(text.front()) == std::string_view::npos) {
    throw Corrupt(formats::kPnm, "its header holds something other than a number");
  }
  text.remove_prefix(1);
  return number;
}

bool IsPfm(std::span<const std::byte> file) { return AsText(file).at(1) > '9'; }

struct Pfm {
  Shape shape;
  double scale = 0;                 // Negative for little-endian.
  const std::byte* rows = nullptr;  // From the bottom.
};

Pfm ReadPfm(std::span<const std::byte> file) {
  std::string_view rest = AsText(file).substr(2);
  const std::int64_t width = TakeNumber(rest);
  const std::int64_t height = TakeNumber(rest);
  const Pfm pfm{
      CheckedShape(formats::kPnm, width, height, AsText(file)[1] == 'F' ? 3 : 1, SampleType::kF32),
      TakeNumber<double>(rest)};
  // The header's last line may end in CRLF.
  if (rest.size() == pfm.shape.bytes() + 1 &&
      file[file.size() - rest.size() - 1] == std::byte{'\r'})
    rest.remove_prefix(1);
  if (rest.size() < pfm.shape.bytes()) throw CutShort(formats::kPnm);
  return {pfm.shape, pfm.scale, file.last(rest.size()).data()};
}

Decoded DecodePfm(const Pfm& pfm, ImageView pixels) {
  const StoredSample sample{StoredSample::Kind::kFloat, sizeof(float),
                            pfm.scale < 0 ? std::endian::little : std::endian::big};
  const std::size_t row_bytes = pfm.shape.row_bytes();
  for (int y = 0; y < pfm.shape.height; ++y) {
    sample.Convert(pfm.rows + (pfm.shape.height - 1 - y) * row_bytes, row_bytes / sizeof(float),
                   pixels.data + y * row_bytes, sizeof(float));
  }
  Decoded decoded{.metadata = {.lossless = true}};
  if (std::abs(pfm.scale) != 1)
    decoded.warnings.emplace_back("the PFM's scale was dropped, and not applied");
  return decoded;
}

FileInfo ProbePnm(std::span<const std::byte> file, const ProbeOptions& /*options*/) {
  if (IsPfm(file)) return OnePage(ReadPfm(file).shape);
  const char kind = AsText(file).at(1);
  const bool bitmap = kind == '1' || kind == '4';
  const bool colour = kind == '3' || kind == '6';
  const bool binary = kind >= '4';

  std::string_view rest = AsText(file).substr(2);
  const std::int64_t width = TakeNumber(rest);
  const std::int64_t height = TakeNumber(rest);
  const std::int64_t maximum = bitmap ? 255 : TakeNumber(rest);
  const Shape shape = CheckedShape(formats::kPnm, width, height, colour ? 3 : 1,
                                   maximum > 255 ? SampleType::kU16 : SampleType::kU8);
  // OpenCV would not scale the samples to the type's range.
  if (maximum != 255 && maximum != 65535) {
    throw Unsupported(formats::kPnm, std::format("a maximum value of {}", maximum));
  }
  CheckOpenCvLimits(formats::kPnm, shape, file.size());

  // In text, a sample takes at least a digit.
  const std::size_t binary_bytes = bitmap ? (width + 7) / 8 * height : shape.bytes();
  const std::size_t least_bytes = binary ? binary_bytes : shape.samples();
  if (rest.size() < least_bytes) throw CutShort(formats::kPnm);
  rest.remove_prefix(least_bytes);
  rest.remove_prefix(
      std::min(rest.size(), binary ? rest.find_first_not_of(kSpace) : rest.find('P')));
  if (FormatOfContent(file.last(rest.size())) == &formats::kPnm) {
    throw Unsupported(formats::kPnm, "several pictures");
  }
  return OnePage(shape);
}

Decoded DecodePnm(std::span<const std::byte> file, ImageView pixels,
                  const Cancelled& /*cancelled*/) {
  CheckBuffer(pixels, ProbePnm(file, {}).pages.front().shape);
  if (IsPfm(file)) return DecodePfm(ReadPfm(file), pixels);
  DecodeWithOpenCv(file, formats::kPnm, pixels);
  Decoded decoded{.metadata = {.lossless = true}};
  std::string_view rest = AsText(file).substr(2);
  TakeNumber(rest);
  TakeNumber(rest);
  if (AsText(file.first(file.size() - rest.size())).find('#') != std::string_view::npos) {
    decoded.warnings.emplace_back("the PNM's comments were dropped");
  }
  return decoded;
}

Encoded EncodePnm(std::span<const Page> pages, const EncodeOptions& /*options*/,
                  const Cancelled& /*cancelled*/) {
  const ImageView pixels = pages.front().pixels;
  const Shape& shape = pixels.shape;
  if (shape.type != SampleType::kF32)
    return {EncodeWithOpenCv(pages.front(), formats::kPnm), shape};
  std::vector<std::uint8_t> file = AsBytes(
      std::format("P{}\n{} {}\n-1.0\n", IsGrey(shape) ? 'f' : 'F', shape.width, shape.height));
  file.reserve(file.size() + shape.bytes());
  for (int y = shape.height - 1; y >= 0; --y) {
    const auto* row = reinterpret_cast<const std::uint8_t*>(pixels.data + y * shape.row_bytes());
    file.insert(file.end(), row, row + shape.row_bytes());
  }
  return {std::move(file), shape};
}

void RefusePam(std::span<const std::byte> file) {
  if (AsText(file).starts_with("P7\n")) throw Unsupported(formats::kPnm, "a PAM header");
}

}  // namespace

const FormatReader kPnmReader{ProbePnm, DecodeOnlyPage<DecodePnm>, RefusePam};
const FormatWriter kPnmWriter{EncodePnm};

}  // namespace sluice::codecs
