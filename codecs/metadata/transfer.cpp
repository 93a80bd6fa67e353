#include "codecs/metadata/transfer.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "codecs/codec.h"
#include "codecs/metadata/colour_space.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/exif_update.h"
#include "codecs/metadata/icc.h"
#include "codecs/metadata/xmp.h"
#include "common/base/samples.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

void DropUnlessItFits(std::vector<std::uint8_t>& block, std::size_t most, const char* name,
                      const FormatInfo& format, Warnings& warnings) {
  if (block.size() <= most) return;
  warnings.push_back(
      most == 0 ? NotWritten(name, format)
                : std::format("the {} was dropped: it is too large for {}", name, format.title));
  block.clear();
}

void TransferExif(std::vector<std::uint8_t>& exif, const PhotoChange& change, Warnings& warnings) {
  const FormatInfo& format = *change.format;
  const std::size_t most = format.output->max_exif_bytes;
  if (most > 0 && !exif.empty()) UpdateExif(exif, change, warnings);
  if (most > 0 && exif.size() > most) {
    if (HasMakerNote(exif)) {
      warnings.push_back(
          std::format("the EXIF's maker note was dropped: it is too large for {}", format.title));
    }
    exif = ExifWithoutMakerNote(exif);
  }
  DropUnlessItFits(exif, most, "EXIF", format, warnings);
}

void StripPlace(Metadata& metadata, const OutputInfo& output, Warnings& warnings) {
  if (!metadata.exif.empty() && output.max_exif_bytes > 0) {
    if (HasMakerNote(metadata.exif)) {
      warnings.emplace_back("the EXIF's maker note was dropped: it may hold the place");
    }
    metadata.exif = ExifWithoutPlace(std::move(metadata.exif));
  }
  if (output.max_xmp_bytes > 0) StripXmpPlace(metadata.xmp, warnings);
}

// Cameras state Adobe RGB in the EXIF alone. Viewers look there only in a JPEG, so any other result
// needs a profile, as does one without the EXIF.
void KeepExifColours(ExifColours stated, Metadata& metadata, const PhotoChange& change,
                     Warnings& warnings) {
  if (!metadata.icc.empty() || change.source_layout.colours != 3 || change.converted) return;
  const bool unstated = metadata.exif.empty() || change.Has(effect::kColours);
  if (stated == ExifColours::kAdobeRgb && (unstated || change.Has(effect::kFormat))) {
    metadata.icc = AdobeRgbProfile();
  } else if (stated == ExifColours::kOther && unstated) {
    warnings.emplace_back(
        "the EXIF's colour space was dropped: no profile states it, so viewers will assume sRGB");
  }
}

// The colours that a viewer will find in the file: 1, 3 or 4.
int DisplayedColours(const Shape& shape, const ChannelLayout& layout, const OutputInfo& output) {
  if (layout.cmyk()) return 4;
  const bool shown_as_rgb = !output.grey || (shape.channels >= 3 && !output.extra_channels);
  return shown_as_rgb ? 3 : layout.colours;
}

PhotoChange PhotoChangeOf(const Metadata& metadata, const PageChange& page,
                          const FormatInfo& format) {
  PhotoChange change{page, EffectsOf(page), &format};
  if (metadata.format != &format) change.effects |= effect::kFormat;
  change.indexed = !metadata.palette.empty() && format.output->palette;
  change.colours = change.indexed ? 3 : DisplayedColours(page.to, page.layout, *format.output);
  change.srgb = change.converted && IsSrgbProfile(metadata.icc);
  change.orientation = metadata.orientation;
  // Some fields count in the picture as it is displayed.
  if (change.turns_display()) change.effects |= effect::kTurn;
  return change;
}

// Viewers ignore a profile that is broken, or is for other colours than the file's.
void DropUnfitProfile(Metadata& metadata, const PhotoChange& change, Warnings& warnings) {
  const int colours = change.colours;
  const std::optional<int> profile = ProfileColours(metadata.icc);
  const bool reordered = change.reorders_colours() && !change.converted;
  if (metadata.icc.empty() || (profile == colours && !reordered)) return;
  if (change.changes_colours() && profile &&
      (change.converted || profile == change.source_layout.colours)) {
    warnings.push_back(std::format("the {} colour profile was dropped: {}", ColoursName(*profile),
                                   ColoursCause(change)));
  } else {
    warnings.push_back(std::format("the ICC profile was dropped: it is not a valid {} profile",
                                   ColoursName(colours)));
  }
  metadata.icc.clear();
}

// Viewers take a file without a profile as sRGB, unless its format is for linear light.
void DropNeedlessSrgb(Metadata& metadata, const PhotoChange& change, Warnings& warnings) {
  const FormatInfo& format = *change.format;
  if (format.output->max_icc_bytes > 0 && ProfileColours(metadata.icc) == change.colours) return;
  metadata.icc.clear();
  if (format.output->linear || (&format == &formats::kPnm && IsFloat(change.to.type))) {
    warnings.push_back(std::format(
        "the result shows too bright: {} takes its samples as linear light", format.title));
  }
}

// A result in the input's format has the native numbers instead, and an array is not displayed.
void DropImpliedProfile(Metadata& metadata, const PageChange& change, const EncodeOptions& options,
                        Warnings& warnings) {
  const FormatInfo& format = InfoOf(options.format);
  const bool needless = metadata.format == &format;
  const bool fits = format.output->max_icc_bytes > 0 && !change.changes_colours();
  if (!metadata.implied_profile || metadata.icc.empty() || (fits && !needless)) return;
  metadata.icc.clear();
  if (needless || format.plain_alpha || options.strip.icc) return;
  warnings.push_back(change.changes_colours()
                         ? "the colour space was dropped: " + ColoursCause(change)
                         : NotWritten("colour space", format));
}

// Programs write these resolutions where nobody chose one, so their loss needs no warning.
bool IsDefault(const Resolution& resolution) {
  const double rounded = std::round(resolution.x);
  return resolution.x == resolution.y && (!resolution.absolute || rounded == 72 || rounded == 96);
}

// What says how the result's numbers are displayed.
void TransferDisplay(Metadata& metadata, const PageChange& change, const FormatInfo& format,
                     Warnings& warnings) {
  const OutputInfo& output = *format.output;
  const auto drop_palette = [&](std::string_view cause) {
    if (!metadata.palette.empty())
      warnings.push_back(std::format("the palette was dropped: {}", cause));
    metadata.palette.clear();
  };
  const bool one_byte = change.to.channels == 1 && change.to.type == SampleType::kU8;
  if (change.from.type != change.to.type) drop_palette("the samples' type changed");
  if (change.changes_colours()) drop_palette("the channels changed");
  if (!output.palette || !(one_byte || output.extra_channels)) {
    drop_palette(std::format("{} cannot hold it", format.title));
  }
  if (metadata.zero_is_white && !output.zero_is_white) {
    metadata.zero_is_white = false;
    warnings.push_back(
        std::format("the result shows as a negative: {} cannot say that 0 is white", format.title));
  }
  if (metadata.zero_is_white && change.layout.colours != 1) {
    metadata.zero_is_white = false;
    warnings.emplace_back("the result shows as a negative: only grey can say that 0 is white");
  }
  if (change.to.type != SampleType::kU16) metadata.maximum = 0;
  if (metadata.maximum != 0 && !output.maximum && !output.extra_channels) {
    warnings.push_back(std::format(
        "the result shows too dark: its samples kept their numbers, which reach {} of 65535",
        metadata.maximum));
  }
}

// Null where the result is in another format.
std::unique_ptr<NativeMetadata> TransferNative(const NativeMetadata& source,
                                               const PageChange& change,
                                               const EncodeOptions& options, Warnings& warnings) {
  std::unique_ptr<NativeMetadata> native = source.Clone();
  Strip strip = options.strip;
  strip.icc |= change.converted;
  native->Remove(strip);
  if (const FormatInfo& format = InfoOf(options.format); &native->format() != &format) {
    native->WarnOfLoss(format, warnings);
    return nullptr;
  }
  native->Follow(change, warnings);
  return native;
}

void TransferChannelAxes(Metadata& metadata, const PageChange& change) {
  if (!change.changes_channels()) return;
  const std::optional<int> axis = change.PickedAxis();
  if (axis && metadata.native && metadata.native->describes_channel_axes()) {
    metadata.channel_axes.at(*axis) = change.to.channels;
  } else {
    metadata.channel_axes.clear();
  }
}

}  // namespace

bool LosesOrientation(const Metadata& metadata, const EncodeOptions& options) {
  return metadata.orientation != 1 && (!OutputOf(options.format).orientation ||
                                       options.strip.exif || ExifOrientation(metadata.exif) == 1);
}

Transferred TransferMetadata(Metadata metadata, const PageChange& change,
                             const EncodeOptions& options, Warnings& warnings) {
  const FormatInfo& format = InfoOf(options.format);
  Warnings found;
  TransferDisplay(metadata, change, format, found);
  PhotoChange photo = PhotoChangeOf(metadata, change, format);
  const ExifColours exif_colours = ColoursInExif(metadata.exif);
  metadata.implied_profile &= !change.converted;
  DropImpliedProfile(metadata, change, options, found);
  if (photo.srgb) DropNeedlessSrgb(metadata, photo, found);
  const bool had_profile = !metadata.icc.empty();
  if (options.strip.exif) metadata.exif.clear();
  if (options.strip.xmp) metadata.xmp.clear();
  if (options.strip.icc) metadata.icc.clear();
  if (options.strip.gps) StripPlace(metadata, *format.output, found);

  metadata.layout = change.layout;
  TransferExif(metadata.exif, photo, found);
  if (!options.strip.icc) KeepExifColours(exif_colours, metadata, photo, found);
  DropUnlessItFits(metadata.icc, format.output->max_icc_bytes, "ICC profile", format, found);
  DropUnfitProfile(metadata, photo, found);
  if (const auto restrict = CodecOf(format).writer->restrict_metadata) restrict(metadata, found);

  if (std::exchange(metadata.orientation, ExifOrientation(metadata.exif)) != 1 &&
      metadata.orientation == 1) {
    photo.TurnUpright(photo.orientation);
    photo.effects |= EffectsOf(photo);
  }
  if (had_profile && metadata.icc.empty()) photo.effects |= effect::kProfile;
  if (format.output->max_xmp_bytes > 0) UpdateXmp(metadata.xmp, photo, found);
  DropUnlessItFits(metadata.xmp, format.output->max_xmp_bytes, "XMP", format, found);

  if (metadata.timing && !format.output->animation) {
    found.push_back(NotWritten("animation's timing", format));
  }
  if (metadata.resolution && !format.output->resolution && !IsDefault(*metadata.resolution) &&
      !ExifResolution(metadata.exif)) {
    found.push_back(NotWritten("resolution", format));
  }
  if (photo.exchanges_sides() && metadata.resolution) {
    std::swap(metadata.resolution->x, metadata.resolution->y);
  }
  if (metadata.native) {
    metadata.native = TransferNative(*metadata.native, photo, options, found);
  }
  TransferChannelAxes(metadata, change);
  for (const std::string& warning : found) WarnOnce(warnings, warning);
  return {std::move(metadata), photo.upright};
}

}  // namespace sluice::codecs
