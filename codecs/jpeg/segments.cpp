#include "codecs/jpeg/segments.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "codecs/jpeg/notes.h"
#include "codecs/metadata/exif.h"
#include "codecs/metadata/trailer.h"
#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kJpegSegmentBytes = 65533;
constexpr std::string_view kResourcesLabel{"Photoshop 3.0\0", 14};
// A profile comes in parts, each with a byte for its number and one for their count.
constexpr std::size_t kJpegIccPartBytes = kJpegSegmentBytes - kIccLabel.size() - 2;
static_assert(formats::kJpegOutput.max_exif_bytes == kJpegSegmentBytes - kExifLabel.size());
static_assert(formats::kJpegOutput.max_xmp_bytes == kJpegSegmentBytes - kXmpLabel.size());
static_assert(formats::kJpegOutput.max_icc_bytes == 255 * kJpegIccPartBytes);

void SetJfifDensity(const Resolution& resolution, std::vector<std::uint8_t>& file) {
  constexpr std::size_t kUnitPlace = 13;
  if (AsText(file).substr(6, 4) != "JFIF") return;
  // The fields hold whole numbers, so a bare ratio is scaled up to keep its digits.
  const double scale = resolution.absolute ? 1 : 10000 / std::max(resolution.x, resolution.y);
  std::size_t place = kUnitPlace;
  file[place++] = resolution.absolute ? 1 : 0;
  for (const double density : {resolution.x, resolution.y}) {
    const auto whole = std::lround(std::clamp(density * scale, 1.0, 65535.0));
    file[place++] = whole >> 8;
    file[place++] = whole & 0xFF;
  }
}

bool IsExifSegment(const JpegSegmentView& segment) {
  return segment.marker == kJpegApp1 && segment.content.starts_with(kExifLabel);
}

struct JpegSegmentLoss {
  int application;  // The number of its marker.
  std::string_view label;
  const char* warning;  // Null where the part is read elsewhere, or only lists the trailer's.
};

constexpr JpegSegmentLoss kJpegSegmentLosses[] = {
    {1, kExifLabel, nullptr},
    {1, kXmpLabel, "a second XMP was dropped: a file has only one"},
    {1, "http://ns.adobe.com/xmp/extension/",
     "the extended part of the XMP was dropped: only the first 64 KB are read"},
    {1, "FLIR", "the thermal camera's measurements were dropped: only the visible picture is read"},
    {2, kIccLabel, nullptr},
    {2, "MPF", nullptr},
    {2, "urn:iso:std:iso:ts:21496", kGainMapWarning},
    {2, "FPXR",
     "the camera's FlashPix preview or sound was dropped: only the main picture is read"},
    {3, "_JPSJPS_", "the JPEG's mark of a stereo pair was dropped: it is not read"},
    {10, "AROT", kGainMapWarning},
    {11, "JP", kCredentialsWarning}};

void WarnOfSegment(const JpegSegmentView& segment, Warnings& warnings) {
  for (const auto& [application, label, warning] : kJpegSegmentLosses) {
    if (segment.marker != kJpegApp1 - 1 + application || !segment.content.starts_with(label))
      continue;
    if (warning != nullptr) WarnOnce(warnings, warning);
    return;
  }
  WarnOnce(warnings, OwnDataWarning(formats::kJpeg));
}

// Some makers keep a large preview after the picture, and its place in their note.
void DropNoteOfTrailer(std::string_view file, std::string_view trailer, Decoded& decoded) {
  std::vector<std::uint8_t>& exif = decoded.metadata.exif;
  const std::size_t preview = trailer.find("\xD8\xFF", 1);
  if (preview == std::string_view::npos) return;
  const std::size_t block = file.find(kExifLabel) + kExifLabel.size();
  if (!MakerNotePointsAt(exif, file.size() - trailer.size() + preview - 1 - block)) return;
  exif = ExifWithoutMakerNote(exif);
  WarnOnce(decoded.warnings,
           "the EXIF's maker note was dropped: it points at a preview of the original");
}

}  // namespace

std::vector<std::uint8_t> JpegExif(std::span<const JpegSegmentView> segments) {
  std::string exif;
  for (const JpegSegmentView& segment : segments) {
    if (!IsExifSegment(segment)) continue;
    const std::string_view part = segment.content.substr(kExifLabel.size());
    const bool begins_anew =
        part.starts_with("II*") || part.starts_with(std::string_view("MM\0*", 4));
    if (begins_anew && !exif.empty()) break;
    exif += part;
  }
  return AsBytes(exif);
}

Decoded ReadJpegSegments(std::span<const JpegSegmentView> segments, std::string_view file,
                         std::string_view trailer) {
  constexpr std::uint8_t kCommentMarker = 0xFE;
  Decoded decoded{.metadata = {.exif = JpegExif(segments)}};
  auto& [metadata, warnings] = decoded;
  JpegNotes notes;
  std::string resources;
  for (const JpegSegmentView& segment : segments) {
    if (segment.marker == kCommentMarker) {
      notes.comments += JpegSegment(kCommentMarker, "", segment.content);
    } else if (segment.marker == kJpegApp13 && segment.content.starts_with(kResourcesLabel)) {
      resources += segment.content.substr(kResourcesLabel.size());
    } else if (segment.content.starts_with(kXmpLabel) && metadata.xmp.empty()) {
      metadata.xmp = AsBytes(segment.content.substr(kXmpLabel.size()));
    } else {
      WarnOfSegment(segment, warnings);
    }
  }
  notes.iptc = IptcInResources(resources, warnings);
  if (notes.bytes() > 0) metadata.native = notes.Clone();
  WarnOfTrailer(trailer, AsText(metadata.xmp), warnings);
  DropNoteOfTrailer(file, trailer, decoded);
  return decoded;
}

std::string JpegSegment(std::uint8_t marker, std::string_view label, std::string_view content) {
  const std::size_t length = 2 + label.size() + content.size();
  std::string segment{'\xFF', static_cast<char>(marker), static_cast<char>(length >> 8),
                      static_cast<char>(length)};
  segment.append(label).append(content);
  return segment;
}

void InsertJpegMetadata(const Metadata& metadata, std::vector<std::uint8_t>& file) {
  if (metadata.resolution) SetJfifDensity(*metadata.resolution, file);
  std::string segments;
  if (!metadata.exif.empty()) segments += JpegSegment(kJpegApp1, kExifLabel, AsText(metadata.exif));
  if (!metadata.xmp.empty()) segments += JpegSegment(kJpegApp1, kXmpLabel, AsText(metadata.xmp));
  const std::string_view icc = AsText(metadata.icc);
  const std::size_t parts = (icc.size() + kJpegIccPartBytes - 1) / kJpegIccPartBytes;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::string label =
        std::string(kIccLabel) + static_cast<char>(part + 1) + static_cast<char>(parts);
    segments +=
        JpegSegment(kJpegApp2, label, icc.substr(part * kJpegIccPartBytes, kJpegIccPartBytes));
  }
  const auto& notes = metadata.NativeAs<JpegNotes>();
  const std::string resources = notes.iptc.empty() ? "" : ResourcesOfIptc(notes.iptc);
  constexpr std::size_t kPartBytes = kJpegSegmentBytes - kResourcesLabel.size();
  for (std::size_t at = 0; at < resources.size(); at += kPartBytes) {
    segments += JpegSegment(kJpegApp13, kResourcesLabel, resources.substr(at, kPartBytes));
  }
  segments += notes.comments;
  const std::size_t jfif_end = 4 + AsNumber(AsText(file).substr(4, 2), std::endian::big);
  file.insert(file.begin() + jfif_end, segments.begin(), segments.end());
}

}  // namespace sluice::codecs
