#include "codecs/metadata/exif.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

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

Directory CameraDirectory(std::span<const std::uint8_t> exif) {
  return TagReader(AsText(exif)).Read(OffsetIn(FirstDirectory(exif), TIFFTAG_EXIFIFD));
}

// Two tags of undefined type hold 16-bit numbers in the block's byte order.
void SwapHiddenShorts(Directory& camera) {
  const auto swap = [](std::string& bytes, std::size_t from, std::size_t to) {
    for (; from + 1 < std::min(to, bytes.size()); from += 2)
      std::swap(bytes[from], bytes[from + 1]);
  };
  for (auto& [code, tag] : camera) {
    if (code == EXIFTAG_CFAPATTERN && tag.bytes.starts_with('\0')) swap(tag.bytes, 0, 4);
    // Windows writes little-endian text into any block, which a Latin first letter shows.
    if (code == EXIFTAG_USERCOMMENT && tag.bytes.starts_with("UNICODE") && tag.bytes.size() >= 10 &&
        tag.bytes[9] != '\0') {
      swap(tag.bytes, 8, tag.bytes.size());
    }
  }
}

// Copies the descriptive tags of `from` into `to`, with the directories that it points at.
void CopyDescription(TagReader& reader, const Directory& from, TagWriter& writer, Directory& to) {
  for (const auto& [code, tag] : from) {
    if (Describes(code)) to.emplace(code, tag);
  }
  Directory camera = reader.Read(OffsetIn(from, TIFFTAG_EXIFIFD));
  const Directory interoperability = reader.Read(OffsetIn(camera, kInteroperabilityTag));
  const Directory gps = reader.Read(OffsetIn(from, TIFFTAG_GPSIFD));
  camera.erase(EXIFTAG_MAKERNOTE);
  camera.erase(kInteroperabilityTag);
  std::erase_if(camera, [](const auto& entry) { return HoldsJpeg(entry.second.bytes); });
  if (reader.order() == std::endian::big) SwapHiddenShorts(camera);
  if (!interoperability.empty()) camera[kInteroperabilityTag] = writer.AddChild(interoperability);
  if (!camera.empty()) to[TIFFTAG_EXIFIFD] = writer.AddChild(camera);
  if (!gps.empty()) to[TIFFTAG_GPSIFD] = writer.AddChild(gps);
}

}  // namespace

int OrientationIn(const Directory& directory) {
  const double value = NumberIn(directory, TIFFTAG_ORIENTATION, 1);
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

int ExifOrientation(std::span<const std::uint8_t> exif) {
  return OrientationIn(FirstDirectory(exif));
}

std::vector<std::uint8_t> ExifWithin(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  const std::size_t start = std::min({bytes.find("II*\0"sv), bytes.find("MM\0*"sv), bytes.size()});
  return AsBytes(bytes.substr(start));
}

std::vector<std::uint8_t> ExifOfOrientation(int orientation) {
  std::vector<std::uint8_t> exif(TagWriter::kHeaderBytes);
  TagWriter(exif, /*big=*/false)
      .AddPage({{TIFFTAG_ORIENTATION,
                 Tag::Integers(TIFF_SHORT, {static_cast<std::uint64_t>(orientation)})}});
  return exif;
}

void OverruleOrientation(std::vector<std::uint8_t>& exif, int orientation) {
  if (ExifOrientation(exif) == orientation) return;
  TagReader::Replace(exif, TagReader(AsText(exif)).first(), TIFFTAG_ORIENTATION,
                     Tag::Integers(TIFF_SHORT, {static_cast<std::uint64_t>(orientation)}));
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

ExifColours ColoursInExif(std::span<const std::uint8_t> exif) {
  constexpr double kSonysAdobeRgb = 2;
  TagReader reader(AsText(exif));
  const Directory first = reader.Read(reader.first());
  const Directory camera = reader.Read(OffsetIn(first, TIFFTAG_EXIFIFD));
  const Directory interoperability = reader.Read(OffsetIn(camera, kInteroperabilityTag));
  const double space = NumberIn(camera, EXIFTAG_COLORSPACE, 0);
  if (space == 1) return ExifColours::kSrgb;
  if (space == kSonysAdobeRgb || TextIn(interoperability, 1) == "R03") {
    return ExifColours::kAdobeRgb;
  }
  const auto primaries = first.find(TIFFTAG_PRIMARYCHROMATICITIES);
  if (primaries == first.end()) return ExifColours::kSrgb;
  // Green is where the common colour spaces differ most.
  const auto has_green = [&](double x, double y) {
    return std::hypot(primaries->second.Number(2) - x, primaries->second.Number(3) - y) < 0.01;
  };
  if (has_green(0.3, 0.6)) return ExifColours::kSrgb;
  const bool linear = NumberIn(camera, EXIFTAG_GAMMA, 2.2) < 2;
  return has_green(0.21, 0.71) && !linear ? ExifColours::kAdobeRgb : ExifColours::kOther;
}

StatedColours OtherExifColours(std::span<const std::uint8_t> exif) {
  Directory first = FirstDirectory(exif);
  StatedColours stated;
  std::vector<double> numbers = first[TIFFTAG_PRIMARYCHROMATICITIES].Numbers();
  if (numbers.size() != 6) return stated;
  const std::vector<double> white = first[TIFFTAG_WHITEPOINT].Numbers();
  if (white.size() == 2) numbers.insert(numbers.end(), white.begin(), white.end());
  std::ranges::transform(numbers, stated.chromaticities.begin(),
                         [](double number) { return static_cast<float>(std::min(number, 1e9)); });
  if (const double gamma = NumberIn(CameraDirectory(exif), EXIFTAG_GAMMA, 0); gamma > 0) {
    stated.gamma = gamma;
  }
  return stated;
}

bool HoldsJpeg(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  // Minolta and Sony write something else over a preview's first byte.
  constexpr std::array kStarts{"\xD8\xFF\xDB\0"sv,   "\xFF\xD8\xFF\xDB"sv, "\xFF\xD8\xFF\xE0"sv,
                               "\xFF\xD8\xFF\xE1"sv, "\xFF\xD8\xFF\xE2"sv, "\xFF\xD8\xFF\xEE"sv,
                               "\xFF\xD8\xFF\xC0"sv, "\xFF\xD8\xFF\xC4"sv, "\xFF\xD8\xFF\xFE"sv};
  return bytes.find("\xD8\xFF") != std::string_view::npos &&
         std::ranges::any_of(kStarts, [&](std::string_view start) {
           return bytes.find(start) != std::string_view::npos;
         });
}

std::vector<std::uint8_t> ExifWithoutMakerNote(std::span<const std::uint8_t> exif) {
  TagReader reader(AsText(exif));
  const Directory first = reader.Read(reader.first());
  Directory kept = first;
  std::erase_if(kept, [](const auto& entry) {
    const auto& [code, tag] = entry;
    return code == TIFFTAG_EXIFIFD || code == TIFFTAG_GPSIFD || tag.type == TIFF_IFD ||
           std::ranges::count(kPixelPointerTags, code) > 0 || HoldsJpeg(tag.bytes);
  });
  std::vector<std::uint8_t> rebuilt(TagWriter::kHeaderBytes);
  TagWriter writer(rebuilt, /*big=*/false);
  CopyDescription(reader, first, writer, kept);
  writer.AddPage(kept);
  return rebuilt;
}

std::vector<std::uint8_t> ExifWithoutPlace(std::vector<std::uint8_t> exif) {
  const std::size_t first = TagReader(AsText(exif)).first();
  const std::size_t camera = OffsetIn(FirstDirectory(exif), TIFFTAG_EXIFIFD);
  for (const std::uint16_t code : {TIFFTAG_GPSIFD, TIFFTAG_XMLPACKET, TIFFTAG_RICHTIFFIPTC,
                                   TIFFTAG_PHOTOSHOP, TIFFTAG_DNGPRIVATEDATA, EXIFTAG_MAKERNOTE}) {
    for (const std::size_t directory : {first, camera}) TagReader::Erase(exif, directory, code);
  }
  return ExifWithoutMakerNote(exif);
}

bool MakerNotePointsAt(std::span<const std::uint8_t> exif, std::size_t offset) {
  const Tag note = CameraDirectory(exif)[EXIFTAG_MAKERNOTE];
  // Makers count from the block, from their note, or as Nikon does from ten bytes into it. Sony
  // points at a header of 32 bytes before the picture.
  constexpr std::size_t kSonyHeaderBytes = 32;
  for (const std::size_t base : {std::size_t{0}, note.place, note.place + 10}) {
    for (const std::size_t target : {offset, offset - kSonyHeaderBytes}) {
      std::string pointer = Tag::Integers(TIFF_LONG, {target - base}).bytes;
      if (note.bytes.find(pointer) != std::string::npos) return true;
      std::ranges::reverse(pointer);
      if (note.bytes.find(pointer) != std::string::npos) return true;
    }
  }
  return false;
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
