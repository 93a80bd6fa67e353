#include "codecs/support/refusals.h"

#include <format>
#include <limits>

#include "common/base/text.h"

namespace sluice::codecs {

Error Corrupt(const FormatInfo& format, std::string_view cause) {
  return {Reason::kCorruptFile,
          std::format("the {} file is corrupt: {}", format.title, Printable(cause))};
}

Error CutShort(const FormatInfo& format) {
  return {Reason::kCorruptFile, std::format("the {} file is cut short", format.title)};
}

Error Unsupported(const FormatInfo& format, std::string_view feature) {
  return {Reason::kUnsupportedFile,
          std::format("{} with {} is not supported", format.title, feature)};
}

Error TooLarge(const FormatInfo& format, std::int64_t width, std::int64_t height) {
  return {Reason::kTooLarge,
          std::format("a {} of {}x{} pixels is too large to read", format.title, width, height)};
}

Shape CheckedShape(const FormatInfo& format, std::int64_t width, std::int64_t height,
                   std::int64_t channels, SampleType type) {
  if (width < 1 || height < 1) {
    throw Corrupt(format, std::format("its size is {}x{}", width, height));
  }
  if (channels < 1) throw Corrupt(format, "it has no channels");
  constexpr std::int64_t kMaxSide = std::numeric_limits<int>::max();
  // Keeps sums of byte counts far from overflow, whatever the samples become.
  constexpr std::int64_t kMaxSamples = std::int64_t{1} << 48;
  if (width > kMaxSide || height > kMaxSide || channels > kMaxSide ||
      width * height > kMaxSamples / channels) {
    throw TooLarge(format, width, height);
  }
  return {static_cast<int>(width), static_cast<int>(height), static_cast<int>(channels), type};
}

}  // namespace sluice::codecs
