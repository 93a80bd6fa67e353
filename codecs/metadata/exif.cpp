#include "codecs/metadata/exif.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

constexpr std::uint16_t kInteroperability = 40965;

// Whether a tag of the first directory describes the picture, and not how its pixels are stored.
bool Describes(std::uint16_t code) {
  constexpr std::uint16_t kRating = 18246;
  constexpr std::uint16_t kRatingPercent = 18249;
  constexpr std::uint16_t kWindowsTitle = 40091;
  constexpr std::uint16_t kWindowsSubject = 40095;
  switch (code) {
    case TIFFTAG_DOCUMENTNAME:
    case TIFFTAG_IMAGEDESCRIPTION:
    case TIFFTAG_MAKE:
    case TIFFTAG_MODEL:
    case TIFFTAG_ORIENTATION:
    case TIFFTAG_SOFTWARE:
    case TIFFTAG_DATETIME:
    case TIFFTAG_ARTIST:
    case TIFFTAG_HOSTCOMPUTER:
    case TIFFTAG_WHITEPOINT:
    case TIFFTAG_PRIMARYCHROMATICITIES:
    case TIFFTAG_COPYRIGHT:
    case kRating:
    case kRatingPercent:
      return true;
    default:
      return code >= kWindowsTitle && code <= kWindowsSubject;
  }
}

Directory FirstDirectory(std::span<const std::uint8_t> exif) {
  TagReader reader(AsText(exif));
  return reader.Read(reader.first());
}

std::size_t CameraDirectoryOffset(std::span<const std::uint8_t> exif) {
  return OffsetIn(FirstDirectory(exif), TIFFTAG_EXIFIFD);
}

Directory CameraDirectory(std::span<const std::uint8_t> exif) {
  return TagReader(AsText(exif)).Read(CameraDirectoryOffset(exif));
}

// Copies the descriptive tags of `from` into `to`, with the directories that it points at.
void CopyDescription(TagReader& reader, const Directory& from, TagWriter& writer, Directory& to) {
  for (const auto& [code, tag] : from) {
    if (Describes(code)) to.emplace(code, tag);
  }
  Directory camera = reader.Read(OffsetIn(from, TIFFTAG_EXIFIFD));
  const Directory interoperability = reader.Read(OffsetIn(camera, kInteroperability));
  const Directory gps = reader.Read(OffsetIn(from, TIFFTAG_GPSIFD));
  camera.erase(EXIFTAG_MAKERNOTE);
  camera.erase(kInteroperability);
  if (!interoperability.empty()) camera[kInteroperability] = writer.AddChild(interoperability);
  if (!camera.empty()) to[TIFFTAG_EXIFIFD] = writer.AddChild(camera);
  if (!gps.empty()) to[TIFFTAG_GPSIFD] = writer.AddChild(gps);
}

void DropThumbnail(std::vector<std::uint8_t>& exif) {
  TagReader reader(AsText(exif));
  if (reader.first() == 0 || reader.After(reader.first()) == 0) return;
  const Directory thumbnail = reader.Read(reader.After(reader.first()));
  Overwrite(exif, reader.order(), reader.LinkOf(reader.first()), 4, 0);
  const bool jpeg = thumbnail.contains(TIFFTAG_JPEGIFOFFSET);
  const std::size_t start = OffsetIn(thumbnail, jpeg ? TIFFTAG_JPEGIFOFFSET : TIFFTAG_STRIPOFFSETS);
  const std::size_t size =
      OffsetIn(thumbnail, jpeg ? TIFFTAG_JPEGIFBYTECOUNT : TIFFTAG_STRIPBYTECOUNTS);
  if (start <= 8 || start >= exif.size()) return;
  if (start + size >= exif.size()) return exif.resize(start);
  std::fill_n(&exif[start], size, 0);
}

void SetExifSize(std::vector<std::uint8_t>& exif, const Shape& shape) {
  const std::endian order = TagReader(AsText(exif)).order();
  const Directory first = FirstDirectory(exif);
  const Directory camera = CameraDirectory(exif);
  const auto set = [&](const Directory& directory, std::uint16_t code, int side) {
    const auto found = directory.find(code);
    if (found == directory.end()) return;
    const Tag& tag = found->second;
    if (tag.count() != 1 || tag.bytes.size() > 4) return;
    // A single value lies in the tag's entry, six bytes after its type.
    Overwrite(exif, order, tag.place - 6, 2, TIFF_LONG);
    Overwrite(exif, order, tag.place, 4, side);
  };
  set(first, TIFFTAG_IMAGEWIDTH, shape.width);
  set(first, TIFFTAG_IMAGELENGTH, shape.height);
  set(camera, EXIFTAG_PIXELXDIMENSION, shape.width);
  set(camera, EXIFTAG_PIXELYDIMENSION, shape.height);
}

// The tag holds the pixel at the subject's centre, and then perhaps a diameter, or a width and a
// height. Returns false where the tag is there, but the centre is not in the result.
bool MoveSubject(std::vector<std::uint8_t>& exif, std::uint16_t code, const PageChange& change) {
  const Directory camera = CameraDirectory(exif);
  if (!camera.contains(code)) return true;
  const Tag& tag = camera.at(code);
  if (tag.type != TIFF_SHORT || tag.count() > 4) return false;
  const std::endian order = TagReader(AsText(exif)).order();
  const std::array maps{change.coordinates.x, change.coordinates.y};
  const std::array sides{change.to.width, change.to.height};
  for (std::size_t i = 0; i < tag.count(); ++i) {
    const LinearMap& map = maps.at(i % 2);
    const bool centre = i < 2;
    const double value = centre ? std::floor(ToResult(map, tag.Number(i) + 0.5))
                                : std::ceil(tag.Number(i) / std::abs(map.scale));
    if (value < 0 || value > 0xFFFF || (centre && value >= sides.at(i))) return false;
    Overwrite(exif, order, tag.place + 2 * i, 2, static_cast<std::uint64_t>(value));
  }
  return true;
}

// These only repeat what the file's own header says of its channels, so nothing is lost.
void DropChannelTags(std::vector<std::uint8_t>& exif) {
  for (const std::uint16_t code : {TIFFTAG_BITSPERSAMPLE, TIFFTAG_PHOTOMETRIC,
                                   TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_YCBCRSUBSAMPLING}) {
    TagReader::Erase(exif, TagReader(AsText(exif)).first(), code);
  }
  TagReader::Erase(exif, CameraDirectoryOffset(exif), EXIFTAG_COMPONENTSCONFIGURATION);
}

}  // namespace

int OrientationIn(const Directory& directory) {
  const double value = NumberIn(directory, TIFFTAG_ORIENTATION, 1);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

int ExifOrientation(std::span<const std::uint8_t> exif) {
  return OrientationIn(FirstDirectory(exif));
}

std::optional<Resolution> ResolutionIn(const Directory& directory) {
  const double unit = NumberIn(directory, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const double to_inches = unit == RESUNIT_CENTIMETER ? 2.54 : 1;
  const Resolution resolution{NumberIn(directory, TIFFTAG_XRESOLUTION, 0) * to_inches,
                              NumberIn(directory, TIFFTAG_YRESOLUTION, 0) * to_inches,
                              unit != RESUNIT_NONE};
  return resolution.x > 0 && resolution.y > 0 ? std::optional(resolution) : std::nullopt;
}

std::optional<Resolution> ExifResolution(std::span<const std::uint8_t> exif) {
  return ResolutionIn(FirstDirectory(exif));
}

void UpdateExif(std::vector<std::uint8_t>& exif, const PageChange& change, Warnings& warnings) {
  DropThumbnail(exif);
  if (change.moves()) {
    SetExifSize(exif, change.to);
    for (const std::uint16_t code : {EXIFTAG_SUBJECTAREA, EXIFTAG_SUBJECTLOCATION}) {
      if (MoveSubject(exif, code, change)) continue;
      TagReader::Erase(exif, CameraDirectoryOffset(exif), code);
      WarnOnce(warnings, "the EXIF's position of the subject was dropped: it is not in the result");
    }
  }
  if (change.changes_channels()) DropChannelTags(exif);
}

std::vector<std::uint8_t> TakeExif(TagReader& file, Directory& page, Warnings& warnings) {
  if (file.Read(OffsetIn(page, TIFFTAG_EXIFIFD)).contains(EXIFTAG_MAKERNOTE)) {
    warnings.emplace_back("the EXIF's maker note was dropped: it cannot be moved");
  }
  std::vector<std::uint8_t> exif(TagWriter::kHeaderBytes);
  TagWriter writer(exif, /*big=*/false);
  Directory taken;
  CopyDescription(file, page, writer, taken);
  std::erase_if(page, [](const auto& entry) {
    return Describes(entry.first) || entry.first == TIFFTAG_EXIFIFD ||
           entry.first == TIFFTAG_GPSIFD;
  });
  const bool only_upright =
      taken.size() == taken.count(TIFFTAG_ORIENTATION) && OrientationIn(taken) == 1;
  if (only_upright) return {};
  writer.AddPage(taken);
  return exif;
}

void PutExif(std::span<const std::uint8_t> exif, TagWriter& file, Directory& page) {
  TagReader reader(AsText(exif));
  Directory first = reader.Read(reader.first());
  // libtiff complains of an orientation that is not a short from 1 to 8.
  if (first.contains(TIFFTAG_ORIENTATION)) {
    first[TIFFTAG_ORIENTATION] =
        Tag::Integers(TIFF_SHORT, {static_cast<std::uint64_t>(OrientationIn(first))});
  }
  CopyDescription(reader, first, file, page);
}

bool HasMakerNote(std::span<const std::uint8_t> exif) {
  return CameraDirectory(exif).contains(EXIFTAG_MAKERNOTE);
}

}  // namespace sluice::codecs
