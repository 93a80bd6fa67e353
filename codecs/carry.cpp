#include "codecs/carry.h"

#include <tiff.h>

#include <cmath>
#include <format>
#include <limits>
#include <utility>

#include "codecs/exif.h"
#include "codecs/file_view.h"
#include "codecs/fits_header.h"
#include "codecs/jpeg_segments.h"
#include "codecs/markup.h"
#include "codecs/tiff_tags.h"

namespace sluice::codecs {
namespace {

// The most bytes that a format takes of each.
struct Room {
  std::size_t exif = 0;
  std::size_t icc = 0;
  std::size_t xmp = 0;
  bool resolution = false;
};

Room RoomIn(Format format) {
  constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();
  if (format == Format::kJpeg) return {kJpegMaxExifBytes, kJpegMaxIccBytes, kJpegMaxXmpBytes, true};
  if (format == Format::kPng || format == Format::kTiff) return {kAny, kAny, kAny, true};
  if (format == Format::kWebp) return {kAny, kAny, kAny};
  return {.resolution = format == Format::kBmp};
}

void StripAsAsked(Metadata& metadata, const Strip& strip) {
  if (strip.exif) {
    metadata.exif.clear();
    metadata.jpeg_comments.clear();
    metadata.png.text.clear();
    metadata.tiff.tags.erase(TIFFTAG_RICHTIFFIPTC);
  }
  if (strip.xmp) metadata.xmp.clear();
  if (strip.icc) {
    metadata.icc.clear();
    metadata.png = {.text = metadata.png.text};
  }
}

void RefreshXmp(std::vector<std::uint8_t>& xmp, const Resizing& resizing) {
  if (xmp.empty()) return;
  std::string xml(AsText(xmp));
  EraseStretches(xml, "<xmp:Thumbnails>", "</xmp:Thumbnails>");
  EraseStretches(xml, "<xap:Thumbnails>", "</xap:Thumbnails>");
  if (resizing.changes()) {
    for (const char* name : {"exif:PixelXDimension", "tiff:ImageWidth"})
      SetValues(xml, name, std::to_string(resizing.to.width));
    for (const char* name : {"exif:PixelYDimension", "tiff:ImageLength"})
      SetValues(xml, name, std::to_string(resizing.to.height));
  }
  xmp = AsBytes(xml);
}

// Viewers ignore a profile that is cut short or for other channels.
bool ProfileFits(std::string_view icc, std::string_view space, Format format) {
  constexpr std::size_t kHeaderBytes = 132;
  constexpr std::size_t kTagBytes = 12;
  if (icc.size() < kHeaderBytes || icc.substr(16, 4) != space) return false;
  const std::size_t size = AsNumber(icc.substr(0, 4), std::endian::big);
  const std::size_t version = AsNumber(icc.substr(8, 1), std::endian::big);
  const std::size_t tags = AsNumber(icc.substr(128, 4), std::endian::big);
  if (size > icc.size() || size < kHeaderBytes + tags * kTagBytes) return false;
  // libpng also holds a profile to the padding that its version prescribes.
  return format != Format::kPng || (size == icc.size() && (version < 4 || size % 4 == 0));
}

void CheckProfile(Metadata& metadata, const Shape& shape, Format format, Warnings& warnings) {
  const ChannelLayout bands = metadata.BandsOf(shape);
  const bool grey = bands.colours == 1 && format != Format::kWebp &&
                    (shape.channels < 3 || format == Format::kTiff);
  const std::string_view colour = bands.cmyk() ? "CMYK" : "RGB";
  if (metadata.icc.empty() ||
      ProfileFits(AsText(metadata.icc), std::format("{:4}", grey ? "GRAY" : colour), format))
    return;
  warnings.push_back(std::format("the ICC profile was dropped: it is not a valid {} profile",
                                 grey ? "grey" : colour));
  metadata.icc.clear();
}

// Programs write these where nobody chose one.
bool IsDefault(const Resolution& resolution) {
  const double rounded = std::round(resolution.x);
  return resolution.x == resolution.y && (!resolution.absolute || rounded == 72 || rounded == 96);
}

// What only a format of its own can hold. Other writers pass it over.
void WarnOfOwnParts(const Metadata& metadata, Format format, Warnings& warnings) {
  const auto warn = [&](Format home, bool present, std::string_view what) {
    if (present && format != home) warnings.push_back(NotWritten(what, format));
  };
  warn(Format::kJpeg, !metadata.jpeg_comments.empty(), "JPEG's comment");
  warn(Format::kPng, !metadata.png.text.empty(), "PNG's text");
  warn(Format::kPng, metadata.png.unlike_srgb, "PNG's gamma or colour space");
  warn(Format::kFits, !metadata.fits.cards.empty() || metadata.fits.primary, "FITS header");
  if (format != Format::kTiff) WarnOfTiffTags(metadata.tiff.tags, format, warnings);
}

}  // namespace

Metadata Carried(Metadata metadata, const Shape& shape, const EncodeOptions& options,
                 Warnings& warnings) {
  const Format format = options.format;
  StripAsAsked(metadata, options.strip);
  const Resizing resizing{metadata.source.value_or(shape), shape};
  // In another type, the value of an opaque alpha may differ.
  if (resizing.from.type != shape.type && std::exchange(metadata.tiff.premultiplied, false)) {
    metadata.tiff.tags.erase(TIFFTAG_EXTRASAMPLES);
  }
  RefreshExif(metadata.exif, resizing);
  RefreshXmp(metadata.xmp, resizing);
  if (format == Format::kFits) ResizeFitsHeader(metadata.fits, resizing, warnings);
  if (format == Format::kTiff) RefreshTiffTags(metadata.tiff, resizing, warnings);
  if (format == Format::kTiff && HasMakerNote(metadata.exif))
    warnings.push_back(NotWritten("EXIF's maker note", format));

  const Room room = RoomIn(format);
  const auto limit = [&](std::vector<std::uint8_t>& block, std::size_t most, const char* name) {
    if (block.size() <= most) return;
    warnings.push_back(
        most == 0 ? NotWritten(name, format)
                  : std::format("the {} was dropped: it is too large for {}", name, Title(format)));
    block.clear();
  };
  limit(metadata.exif, room.exif, "EXIF");
  limit(metadata.icc, room.icc, "ICC profile");
  limit(metadata.xmp, room.xmp, "XMP");
  CheckProfile(metadata, shape, format, warnings);
  if (metadata.resolution && !room.resolution && !IsDefault(*metadata.resolution) &&
      !ExifResolution(metadata.exif)) {
    warnings.push_back(NotWritten("resolution", format));
  }
  WarnOfOwnParts(metadata, format, warnings);
  metadata.orientation = ExifOrientation(metadata.exif);
  return metadata;
}

void FollowTurn(Metadata& carried, int orientation, Format format, Warnings& warnings) {
  // XMP's copy of the tag would have viewers turn the picture again.
  std::string xml(AsText(carried.xmp));
  SetValues(xml, "tiff:Orientation", "1");
  carried.xmp = AsBytes(xml);
  if (orientation >= 5 && carried.resolution)
    std::swap(carried.resolution->x, carried.resolution->y);
  if (format == Format::kTiff) DropTiffGeometry(carried.tiff.tags, warnings);
}

}  // namespace sluice::codecs
