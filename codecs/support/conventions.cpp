#include "codecs/support/conventions.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

bool BothArePictures(const ResultPage& page, const FormatInfo& format) {
  const FormatInfo* source = page.metadata.format;
  return source != nullptr && !source->plain_alpha && !format.plain_alpha;
}

bool BecomesUnitFloats(const ResultPage& page, const FormatInfo& format) {
  return format.output->unit_floats && IsUnsigned(page.change.from.type) &&
         IsFloat(page.change.to.type);
}

double InputTop(const ResultPage& page) {
  return page.metadata.maximum != 0 ? static_cast<float>(page.metadata.maximum)
                                    : MaskValue(page.change.from.type);
}

// What the top of the input's range has become in a channel that the chain has filtered.
std::optional<double> FilteredTop(const ResultPage& page) {
  const std::optional<LinearMap>& levels = page.change.values.levels;
  return levels ? std::optional((*levels)(InputTop(page))) : std::nullopt;
}

// The number that an opaque pixel of the input has in the result.
double OpaqueIn(const ResultPage& page) {
  if (const std::optional<double> opaque = page.change.values.opaque) return *opaque;
  const double kept = InputTop(page) * page.change.values.range_gain;
  return page.plain_alpha ? FilteredTop(page).value_or(kept) : kept;
}

// A format that can store either kind of alpha gets the one that its own reader gave.
bool ChangesPremultiplication(const ResultPage& page, const FormatInfo& format) {
  return page.metadata.format != &format &&
         page.metadata.premultiplied != format.output->premultiplied;
}

void MakeOpaqueOne(ImageView pixels, double opaque) {
  const Shape& shape = pixels.shape;
  const double most = shape.type == SampleType::kF16 ? HalfSample::kMost : INFINITY;
  WithAnySampleType(shape.type, [&]<class Sample>(Sample /*type*/) {
    const std::span samples(reinterpret_cast<Sample*>(pixels.data), shape.samples());
    for (std::size_t i = shape.channels - 1; i < samples.size(); i += shape.channels) {
      samples[i] = static_cast<Sample>(std::min<double>(samples[i], most) / std::min(opaque, most));
    }
  });
}

}  // namespace

bool HasOtherAlpha(const ResultPage& page, const FormatInfo& format) {
  return page.change.layout.alpha && BothArePictures(page, format) &&
         (ChangesPremultiplication(page, format) || BecomesUnitFloats(page, format));
}

void ConvertAlpha(const ResultPage& page, const FormatInfo& format, Warnings& warnings) {
  if (!HasOtherAlpha(page, format)) return;
  if (const double opaque = OpaqueIn(page); BecomesUnitFloats(page, format) && opaque > 0) {
    MakeOpaqueOne(page.pixels, opaque);
  }
  if (!ChangesPremultiplication(page, format)) return;
  const int colours = page.change.layout.colours;
  if (format.output->premultiplied) return MultiplyByAlpha(page.pixels, colours);
  if (!DivideByAlphaAndClip(page.pixels, colours)) {
    WarnOnce(warnings,
             std::format("light that exceeds its alpha was clipped: {} has straight alpha",
                         format.title));
  }
}

void WarnOfOtherLevels(const ResultPage& page, const FormatInfo& format, Warnings& warnings) {
  if (!BothArePictures(page, format)) return;
  const ImageChange& change = page.change;
  if (BecomesUnitFloats(page, format)) {
    if (FilteredTop(page).value_or(0) > 2) {
      WarnOnce(warnings, std::format("the result shows too bright: its samples kept their numbers, "
                                     "and {} takes 1 for white",
                                     format.title));
    } else if (format.output->linear) {
      WarnOnce(warnings,
               std::format("the result shows too bright: {} takes its samples as linear light",
                           format.title));
    }
  }
  const bool had_unit_floats =
      IsFloat(change.from.type) && OutputOf(page.metadata.format->default_output).unit_floats;
  if (had_unit_floats && change.layout.alpha && IsUnsigned(change.to.type) && OpaqueIn(page) < 2) {
    WarnOnce(warnings,
             "the result is almost transparent: its alpha kept its numbers, of which 1 was opaque; "
             "a scale changes plain alpha too");
  }
}

}  // namespace sluice::codecs
