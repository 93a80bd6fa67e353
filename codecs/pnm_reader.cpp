#include <algorithm>
#include <charconv>
#include <format>

#include "codecs/file_view.h"
#include "codecs/opencv.h"
#include "codecs/readers.h"
#include "common/signature.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kSpace = " \t\r\n\v\f";

void SkipTo(std::string_view& text, std::size_t position) {
  if (position >= text.size()) throw CutShort(Format::kPnm);
  text.remove_prefix(position);
}

// Takes the header's next number off `text`, with the one space that ends it.
std::int64_t TakeNumber(std::string_view& text) {
  SkipTo(text, text.find_first_not_of(kSpace));
  while (text.starts_with('#')) {
    SkipTo(text, text.find_first_of("\r\n"));
    SkipTo(text, text.find_first_not_of(kSpace));
  }
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  SkipTo(text, end - text.data());
  if (error != std::errc{} || kSpace.find(text.front()) == std::string_view::npos) {
    throw Corrupt(Format::kPnm, "its header holds something other than a number");
  }
  text.remove_prefix(1);
  return number;
}

}  // namespace

Shape ProbePnm(std::span<const std::byte> file) {
  const char kind = AsText(file).at(1);
  const bool bitmap = kind == '1' || kind == '4';
  const bool colour = kind == '3' || kind == '6';
  const bool binary = kind >= '4';

  std::string_view rest = AsText(file).substr(2);
  const std::int64_t width = TakeNumber(rest);
  const std::int64_t height = TakeNumber(rest);
  const std::int64_t maximum = bitmap ? 255 : TakeNumber(rest);
  const Shape shape = CheckedShape(Format::kPnm, width, height, colour ? 3 : 1,
                                   maximum > 255 ? SampleType::kU16 : SampleType::kU8);
  // OpenCV would not scale the samples to the type's range.
  if (maximum != 255 && maximum != 65535) {
    throw Unsupported(Format::kPnm, std::format("a maximum value of {}", maximum));
  }
  CheckOpenCvLimits(Format::kPnm, shape, file.size());

  // In text, a sample takes at least a digit.
  const std::size_t binary_bytes = bitmap ? (width + 7) / 8 * height : shape.bytes();
  const std::size_t least_bytes = binary ? binary_bytes : shape.samples();
  if (rest.size() < least_bytes) throw CutShort(Format::kPnm);
  rest.remove_prefix(least_bytes);
  rest.remove_prefix(
      std::min(rest.size(), binary ? rest.find_first_not_of(kSpace) : rest.find('P')));
  if (FormatOfContent(file.last(rest.size())) == Format::kPnm) {
    throw Unsupported(Format::kPnm, "several pictures");
  }
  return shape;
}

Decoded DecodePnm(std::span<const std::byte> file, ChannelOrder order, ImageView pixels) {
  CheckBuffer(pixels, ProbePnm(file));
  DecodeWithOpenCv(file, Format::kPnm, order, pixels);
  return {};
}

}  // namespace sluice::codecs
