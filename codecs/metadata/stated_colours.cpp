#include "codecs/metadata/stated_colours.h"

#include "codecs/metadata/colour_space.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/icc.h"
#include "sluice/status.h"

namespace sluice::codecs {
namespace {

std::vector<std::uint8_t> ProfileUnlessSrgb(int colours, StatedColours stated) {
  if (!stated.gamma) {
    throw Error(Reason::kUnsupportedFile,
                "the picture has an HDR curve, from which its colours cannot be converted");
  }
  if (colours == 1) stated.chromaticities = kSrgbChromaticities;
  if (stated.gamma == kSrgbCurve && stated.chromaticities == kSrgbChromaticities) return {};
  return ProfileOf(colours, stated.chromaticities, *stated.gamma);
}

}  // namespace

std::vector<std::uint8_t> SrgbProfile() {
  static const std::vector<std::uint8_t> profile = ProfileOf(3, kSrgbChromaticities, kSrgbCurve);
  return profile;
}

std::vector<std::uint8_t> StatedProfile(const Metadata& metadata) {
  const int colours = metadata.layout && metadata.palette.empty() ? metadata.layout->colours : 3;
  if (const auto stated = metadata.native ? metadata.native->colour_space() : std::nullopt) {
    return ProfileUnlessSrgb(colours, *stated);
  }
  if (ProfileColours(metadata.icc) == colours) {
    return IsSrgbProfile(metadata.icc) ? std::vector<std::uint8_t>() : metadata.icc;
  }
  const OutputInfo* output = metadata.format != nullptr ? metadata.format->output : nullptr;
  if (metadata.linear || (output != nullptr && output->linear)) {
    return ProfileUnlessSrgb(colours, {.gamma = 1});
  }
  const ExifColours in_exif = colours == 3 ? ColoursInExif(metadata.exif) : ExifColours::kSrgb;
  if (in_exif == ExifColours::kAdobeRgb) return AdobeRgbProfile();
  if (in_exif == ExifColours::kSrgb) return {};
  return ProfileUnlessSrgb(colours, OtherExifColours(metadata.exif));
}

}  // namespace sluice::codecs
