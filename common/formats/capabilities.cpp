#include "common/formats/capabilities.h"

#include <algorithm>
#include <format>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "common/base/fields.h"
#include "common/base/names.h"
#include "common/base/samples.h"
#include "common/formats/format_info.h"
#include "sluice/status.h"

namespace sluice {
namespace {

// What `output` cannot hold of such a page, besides its sample type. Empty where it holds it all.
std::string ExcessOf(const OutputInfo& output, const Shape& shape, const ChannelLayout& layout) {
  const int opaque = shape.channels - (layout.alpha ? 1 : 0);
  const bool channels_fit = layout.cmyk() ? output.cmyk && shape.channels == 4
                                          : opaque == 1 || (opaque == 3 && !layout.known_extras);
  if (!channels_fit && !output.extra_channels) {
    return std::format("{} channels that are not grey or RGB with alpha", shape.channels);
  }
  // Only unsigned integers have a white to lay the picture over.
  const bool has_white = IsUnsigned(shape.type);
  if (layout.alpha && !output.alpha && !has_white) {
    return std::format("{} samples with alpha", Name(shape.type));
  }
  if (std::cmp_greater(std::max(shape.width, shape.height), output.max_side)) {
    return std::format("{}x{} pixels, only {} a side", shape.width, shape.height, output.max_side);
  }
  if (shape.bytes() > output.max_bytes) {
    return std::format("over {} MiB of pixels", output.max_bytes >> 20);
  }
  return {};
}

// Adds to `suggestions` the recommended formats that `would_do`.
[[noreturn]] void CannotHold(Format format, std::string_view what,
                             const std::function<bool(const OutputInfo&)>& would_do,
                             std::vector<Suggestion> suggestions = {}) {
  Suggestion others{fields::kFormat};
  for (const FormatInfo* other : AllFormats()) {
    if (other->output != nullptr && other->output->recommended && would_do(*other->output)) {
      others.values.emplace_back(other->name);
    }
  }
  if (!others.values.empty()) suggestions.push_back(std::move(others));
  throw Error(Reason::kFormatCannotHold,
              std::format("{} cannot hold {}", InfoOf(format).title, what), fields::kFormat,
              std::move(suggestions));
}

}  // namespace

bool HoldsType(const OutputInfo& output, SampleType type) {
  return std::ranges::count(output.types, type) > 0;
}

SampleType StoredType(Format format, SampleType input, std::optional<SampleType> asked) {
  using enum SampleType;
  const OutputInfo& output = OutputOf(format);
  if (asked || HoldsType(output, input)) return asked.value_or(input);
  if (input == kU16) return kU8;
  return input == kF16 && HoldsType(output, kF32) ? kF32 : input;
}

void CheckFormatHoldsType(Format format, SampleType type) {
  const auto holds = [&](const OutputInfo& output) { return HoldsType(output, type); };
  if (holds(OutputOf(format))) return;
  Suggestion types{fields::kOutputType};
  for (const SampleType held : OutputOf(format).types) {
    // A client that did not ask for the other types may not know them.
    if (IsComputable(held) || !IsComputable(type)) types.values.push_back(Name(held));
  }
  CannotHold(format, Name(type) + " samples", holds, {types});
}

void CheckFormatHoldsPages(Format format, std::size_t pages, bool frames) {
  const auto holds = [&](const OutputInfo& output) {
    return output.pages || (frames && output.animation);
  };
  if (pages == 1 || holds(OutputOf(format))) return;
  CannotHold(format,
             frames ? std::format("an animation of {} frames", pages)
                    : std::format("a stack of {} pages", pages),
             holds);
}

void CheckFormatHoldsVolumes(Format format, std::size_t volumes, std::size_t slices) {
  const auto holds = [&](const OutputInfo& output) {
    return output.volumes && (volumes == 1 || output.format != Format::kRaw);
  };
  if (slices == 1 || holds(OutputOf(format))) return;
  CannotHold(format,
             volumes == 1 ? std::format("a volume of {} slices", slices)
                          : std::format("{} volumes", volumes),
             holds);
}

void CheckFormatHolds(Format format, const Shape& result, const ChannelLayout& layout) {
  CheckFormatHoldsType(format, result.type);
  const std::string excess = ExcessOf(OutputOf(format), result, layout);
  if (excess.empty()) return;
  CannotHold(format, excess, [&](const OutputInfo& other) {
    return HoldsType(other, result.type) && ExcessOf(other, result, layout).empty();
  });
}

}  // namespace sluice
