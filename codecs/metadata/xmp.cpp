#include "codecs/metadata/xmp.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <iterator>
#include <string>

#include "codecs/metadata/xmp_packet.h"
#include "codecs/metadata/xmp_positions.h"
#include "codecs/support/file_view.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// As in xmp_positions.h, each of these returns false where its properties must be dropped.

bool SetAllProperties(const XmpEdit& edit, const std::string& text) {
  for (XmpNode* property : edit.properties) property->SetText(text);
  return true;
}

bool SetXmpWidth(const XmpEdit& edit) {
  return SetAllProperties(edit, std::to_string(edit.change.to.width));
}

bool SetXmpHeight(const XmpEdit& edit) {
  return SetAllProperties(edit, std::to_string(edit.change.to.height));
}

bool SetXmpUpright(const XmpEdit& edit) { return SetAllProperties(edit, "1"); }

bool SetXmpMediaType(const XmpEdit& edit) {
  return SetAllProperties(edit, std::string(edit.change.format->media_type));
}

bool SetXmpSamples(const XmpEdit& edit) {
  const PhotoChange& change = edit.change;
  const bool widened = !change.format->output->grey && change.layout.colours == 1;
  return SetAllProperties(edit, std::to_string(change.to.channels + (widened ? 2 : 0)));
}

// Photoshop numbers grey, RGB and CMYK by their colours, and a palette as 2.
bool SetXmpColourMode(const XmpEdit& edit) {
  return SetAllProperties(edit, std::to_string(edit.change.indexed ? 2 : edit.change.colours));
}

// As in the EXIF.
bool SetXmpColourSpace(const XmpEdit& edit) {
  const PhotoChange& change = edit.change;
  const bool srgb = change.converted ? change.srgb : edit.properties.front()->number() == 1;
  return SetAllProperties(edit, srgb ? "1" : "65535");
}

// A reader may have made RGB of CMYK already, which only the stated mode shows.
bool KeepXmpProfileName(const XmpEdit& edit) {
  const bool was_cmyk = NumberOf(edit.packet.Find("photoshop:ColorMode")) == 4;
  return !edit.change.Has(effect::kColours | effect::kProfile) &&
         (!was_cmyk || edit.change.colours == 4);
}

bool SwapXmpResolutions(const XmpEdit& edit) {
  if (!edit.change.exchanges_sides()) return true;
  if (edit.properties.size() != 2) return false;
  const std::string first(edit.properties[0]->text());
  edit.properties[0]->SetText(std::string(edit.properties[1]->text()));
  edit.properties[1]->SetText(first);
  return true;
}

bool FollowXmpFocalPlane(const XmpEdit& edit) {
  const auto factors =
      edit.change.FocalPlaneFactors(NumberOf(edit.packet.Find("exif:PixelXDimension")),
                                    NumberOf(edit.packet.Find("exif:PixelYDimension")));
  for (XmpNode* property : edit.properties) {
    const double factor = factors.at(property->Matches("exif:FocalPlaneXResolution") ? 0 : 1);
    if (factor == 1) continue;
    const double resolution = property->number() * factor;
    // A fraction's parts have 32 bits.
    const double below = std::pow(10, std::clamp(std::floor(9 - std::log10(resolution)), 0.0, 6.0));
    const bool fits = resolution > 0 && resolution < 1e9;
    if (!fits) return false;
    property->SetText(std::format("{:.0f}/{:.0f}", resolution * below, below));
  }
  return SwapXmpResolutions(edit);
}

bool FollowXmpSubject(const XmpEdit& edit) {
  return std::ranges::all_of(edit.properties, [&](XmpNode* property) {
    const auto subject = edit.change.FollowSubject(property->numbers());
    if (subject) property->SetNumbers(*subject);
    return subject.has_value();
  });
}

bool FollowXmpFilmFocalLength(const XmpEdit& edit) {
  return std::ranges::all_of(edit.properties, [&](XmpNode* property) {
    const double length = std::round(property->number() * edit.change.CropFactor());
    property->SetNumber(length);
    return length >= 0 && length <= 0xFFFF;
  });
}

// Settings that are in the pixels already only record how the picture was made.
bool KeepAppliedSettings(const XmpEdit& edit) {
  XmpNode* applied = edit.packet.Find("crs:AlreadyApplied");
  return applied != nullptr && Lower(applied->text()) == "true";
}

struct XmpRule {
  std::string_view patterns;  // With spaces between them.
  Effects stale_after;
  bool (*follow)(const XmpEdit& edit) = nullptr;
  // The start of the warning. Null for what repeats the file's own header, or announces a part
  // whose loss the file's reader has reported.
  const char* loss = nullptr;
};

constexpr const char* kRegionsLoss = "the XMP's faces and other regions were dropped";

// In order: a row does not see what an earlier one has dropped, and sees what that has set. Any
// other property records how the picture was taken, or who made it, which stays true.
constexpr XmpRule kXmpRules[] = {
    // Parts that no result has.
    {"xmp:Thumbnails xmp:PageInfo xmpNote:HasExtendedXMP Container:* hdrgm:Version "
     "GCamera:MicroVideo* GCamera:MotionPhoto* OpCamera:MotionPhoto* OpCamera:OLivePhoto* "
     "OpCamera:VideoLength",
     effect::kAlways},
    {"hdrgm:* HDRGainMap:*", effect::kAlways, nullptr, "the XMP's HDR gain map was dropped"},
    {"GDepth:* GFocus:* Device:* apdi:* depthData:* depthBlurEffect:*", effect::kAlways, nullptr,
     "the XMP's depth map was dropped"},
    {"GImage:* GCamera:RelitInput*", effect::kAlways, nullptr,
     "the XMP's second picture was dropped"},
    {"GAudio:*", effect::kAlways, nullptr, "the XMP's sound was dropped"},
    {"dcterms:provenance", effect::kAlways, nullptr,
     "the XMP's link to Content Credentials was dropped"},

    // Positions.
    {"exif:FocalPlaneXResolution exif:FocalPlaneYResolution", effect::kMove, FollowXmpFocalPlane,
     "the XMP's size of the sensor was dropped"},
    {"tiff:ImageWidth exif:PixelXDimension", effect::kMove, SetXmpWidth},
    {"tiff:ImageLength exif:PixelYDimension", effect::kMove, SetXmpHeight},
    {"tiff:Orientation", effect::kUpright, SetXmpUpright},
    {"tiff:XResolution tiff:YResolution", effect::kTurn, SwapXmpResolutions},
    {"exif:SubjectArea exif:SubjectLocation", effect::kMove, FollowXmpSubject,
     "the XMP's position of the subject was dropped"},
    {"exif:FocalLengthIn35mmFilm", effect::kReframe, FollowXmpFilmFocalLength,
     "the XMP's 35 mm focal length was dropped"},
    {"exif:CFAPattern", effect::kMosaic, nullptr, "the XMP's colour filter pattern was dropped"},
    {"mwg-rs:Regions", effect::kMove, FollowMwgRegions, kRegionsLoss},
    {"acdsee-rs:Regions", effect::kMove, FollowAcdseeRegions, kRegionsLoss},
    {"MP:RegionInfo", effect::kReframe | effect::kTurn, FollowMicrosoftRegions, kRegionsLoss},
    {"Iptc4xmpExt:ImageRegion", effect::kMove, FollowIptcRegions, kRegionsLoss},
    {"GPano:LargestValidInteriorRect*", effect::kMove},
    {"GPano:*", effect::kMove, FollowPanorama, "the XMP's panorama was dropped"},
    {"MP1:PanoramicStitch*", effect::kReframe | effect::kTurn, nullptr,
     "the XMP's panorama was dropped"},
    {"avm:Spatial.FITSheader", effect::kMove, nullptr, "the XMP's FITS header was dropped"},
    {"avm:Spatial.*", effect::kMove, FollowSkyCoordinates,
     "the XMP's sky coordinates were dropped"},

    // Calibrations, whose models differ from maker to maker.
    {"drone-dji:Calibrated* drone-dji:DewarpData drone-dji:DewarpHMatrix drone-dji:VignettingData "
     "drone-dji:RelativeOpticalCenter* Camera:PrincipalPoint Camera:Perspective* Camera:Fisheye* "
     "Camera:ModelType Camera:Vignetting* Camera:ReflectArea photoshop:CameraProfiles",
     effect::kMove, nullptr, "the XMP's calibration of the lens was dropped"},
    {"aux:LensDistortInfo", effect::kReframe, nullptr,
     "the XMP's calibration of the lens was dropped"},
    // This one has terms in the row's number.
    {"MicaSense:RadiometricCalibration Camera:RadiometricCalibration",
     effect::kMove | effect::kValues, nullptr, "the XMP's calibration of levels was dropped"},
    {"MicaSense:DarkRowValue Camera:BlackCurrent Camera:BlackLevel Camera:SensorModel "
     "Camera:TlinearGain Camera:IsNormalized drone-dji:BlackLevel drone-dji:SensorGain* exif:OECF",
     effect::kValues, nullptr, "the XMP's calibration of levels was dropped"},
    {"Camera:BandName Camera:CentralWavelength Camera:WavelengthFWHM Camera:BandSensitivity "
     "Camera:ColorTransform",
     effect::kColours, nullptr, "the XMP's description of the bands was dropped"},
    {"exif:SpatialFrequencyResponse", effect::kFilter | effect::kResize, nullptr,
     "the XMP's measure of sharpness was dropped"},
    {"exif:MakerNote", effect::kPicture, nullptr, "the XMP's maker note was dropped"},

    // Edits that an editor would apply to the result.
    {"crs:HasCrop crs:Crop* crs:Retouch* crs:RedEye* crs:MaskGroup* crs:PaintBased* "
     "crs:GradientBased* crs:CircularGradientBased* crs:DepthBased* crs:DepthMap* crs:RangeMask* "
     "crs:Upright* crs:Perspective* crs:LensProfile* crs:LensManual* crs:LensBlur crss:*",
     effect::kReframe | effect::kTurn, KeepAppliedSettings,
     "the XMP's Camera Raw crop, masks and lens corrections were dropped"},
    {"crs:* crss:*", effect::kLevels | effect::kColours, KeepAppliedSettings,
     "the XMP's Camera Raw settings were dropped"},
    {"darktable:history* darktable:mask* darktable:iop_order* aas:* acdsee:dpp acdsee:rpp "
     "acdsee:Snapshots",
     effect::kReframe | effect::kTurn | effect::kLevels | effect::kColours, nullptr,
     "the XMP's editing steps and masks were dropped"},

    // How the file stores its samples.
    {"photoshop:ICCProfile", effect::kColours | effect::kProfile | effect::kFormat,
     KeepXmpProfileName},
    {"photoshop:ColorMode", effect::kFile, SetXmpColourMode},
    {"dc:format", effect::kFormat, SetXmpMediaType},
    {"tiff:SamplesPerPixel", effect::kChannels | effect::kFormat, SetXmpSamples},
    {"tiff:WhitePoint tiff:PrimaryChromaticities exifEX:InteroperabilityIndex", effect::kColours},
    {"exif:ColorSpace", effect::kColours, SetXmpColourSpace},
    {"exif:Gamma exifEX:Gamma", effect::kConverted},
    {"tiff:TransferFunction", effect::kColours | effect::kType, nullptr,
     "the XMP's tone curve was dropped"},
    {"tiff:BitsPerSample tiff:ReferenceBlackWhite",
     effect::kChannels | effect::kType | effect::kFormat},
    {"tiff:PhotometricInterpretation tiff:PlanarConfiguration tiff:YCbCrCoefficients "
     "exif:ComponentsConfiguration",
     effect::kChannels | effect::kFormat},
    // An instance is one state of a file. The document's identifiers cover all of its states.
    {"tiff:Compression tiff:YCbCrSubSampling tiff:YCbCrPositioning exif:CompressedBitsPerPixel "
     "xmpMM:InstanceID",
     effect::kFile}};

bool MayBeStale(std::string text, const PhotoChange& change) {
  std::erase(text, '\0');  // Shows the names in UTF-16 too.
  return std::ranges::any_of(kXmpRules, [&](const XmpRule& rule) {
    return change.Has(rule.stale_after) &&
           std::ranges::any_of(Split(rule.patterns, ' '), [&](std::string_view pattern) {
             return MayHoldProperty(text, pattern);
           });
  });
}

void ApplyXmpRule(const XmpRule& rule, XmpPacket& packet, const PhotoChange& change,
                  Warnings& warnings) {
  std::vector<XmpNode*> properties;
  for (const std::string_view pattern : Split(rule.patterns, ' ')) {
    std::ranges::copy(packet.FindAll(pattern), std::back_inserter(properties));
  }
  if (properties.empty()) return;
  if (rule.follow != nullptr && rule.follow({packet, properties, change, warnings})) return;
  for (XmpNode* property : properties) property->Erase();
  if (rule.loss == nullptr) return;
  WarnOnce(warnings, std::format("{}: {}", rule.loss, CauseOf(change.effects & rule.stale_after)));
}

}  // namespace

// By the name alone, as drones and editors have namespaces of their own.
bool NamesPlace(std::string_view local_name) {
  constexpr std::string_view kParts[] = {"gps",        "latitude", "longitude",
                                         "longtitude", "altitude", "lrftarget"};
  constexpr std::string_view kNames[] = {
      "city",          "state",       "country",   "countrycode", "countryname",
      "provincestate", "sublocation", "makernote", "coverage",    "shotlocation"};
  const std::string name = Lower(local_name.substr(local_name.find_last_of(":/_") + 1));
  const std::string whole = Lower(local_name);
  return name.starts_with("location") || std::ranges::count(kNames, name) > 0 ||
         std::ranges::any_of(
             kParts, [&](std::string_view part) { return whole.find(part) != std::string::npos; });
}

void StripXmpPlace(std::vector<std::uint8_t>& xmp, Warnings& warnings) {
  if (xmp.empty()) return;
  XmpPacket packet;
  if (!packet.Parse(AsText(xmp))) {
    WarnOnce(warnings, "the XMP was dropped: it is damaged, and may hold the place");
    return xmp.clear();
  }
  packet.EraseEverywhere(NamesPlace);
  if (const std::optional<std::string> text = packet.Finish()) xmp = AsBytes(*text);
}

void UpdateXmp(std::vector<std::uint8_t>& xmp, const PhotoChange& change, Warnings& warnings) {
  if (xmp.empty()) return;
  XmpPacket packet;
  if (!packet.Parse(AsText(xmp))) {
    if (!MayBeStale(std::string(AsText(xmp)), change)) return;
    WarnOnce(warnings, "the XMP was dropped: it is damaged, and cannot be brought up to date");
    return xmp.clear();
  }
  for (const XmpRule& rule : kXmpRules) {
    if (change.Has(rule.stale_after)) ApplyXmpRule(rule, packet, change, warnings);
  }
  if (const std::optional<std::string> text = packet.Finish()) xmp = AsBytes(*text);
}

}  // namespace sluice::codecs
