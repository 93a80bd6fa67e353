#include "codecs/metadata/exif_update.h"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "codecs/metadata/exif.h"
#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

// What a tag's new value may depend on.
struct ExifContext {
  const PhotoChange& change;
  std::array<double, 2> focal_plane;
};

// Each of these gives a tag's value in the result, or nothing where it has none.
using NewTag = std::optional<Tag>;

Tag ShortTag(const std::vector<double>& numbers) {
  return Tag::Integers(TIFF_SHORT, {numbers.begin(), numbers.end()});
}

template <int Axis>
NewTag SideTag(const Tag& /*tag*/, const ExifContext& context) {
  const std::uint64_t side = Axis == 0 ? context.change.to.width : context.change.to.height;
  return Tag::Integers(TIFF_LONG, {side});
}

template <int Axis>
NewTag FocalPlaneTag(const Tag& tag, const ExifContext& context) {
  const double resolution = tag.Number() * context.focal_plane[Axis];
  return resolution > 0 && resolution < 0x1p32 ? NewTag(Tag::Fraction(resolution)) : std::nullopt;
}

NewTag UprightTag(const Tag& /*tag*/, const ExifContext& /*context*/) { return ShortTag({1}); }

NewTag SubjectTag(const Tag& tag, const ExifContext& context) {
  const auto subject = context.change.FollowSubject(tag.Numbers());
  return subject ? NewTag(ShortTag(*subject)) : std::nullopt;
}

NewTag FilmFocalLengthTag(const Tag& tag, const ExifContext& context) {
  const double length = std::round(tag.Number() * context.change.CropFactor());
  return length >= 0 && length <= 0xFFFF ? NewTag(ShortTag({length})) : std::nullopt;
}

bool IsYCbCr(const PhotoChange& change) {
  return change.format == &formats::kJpeg && change.colours == 3;
}

NewTag ChromaPositionTag(const Tag& /*tag*/, const ExifContext& context) {
  return IsYCbCr(context.change) ? NewTag(ShortTag({YCBCRPOSITION_CENTERED})) : std::nullopt;
}

NewTag ComponentsTag(const Tag& /*tag*/, const ExifContext& context) {
  return IsYCbCr(context.change) ? NewTag({TIFF_UNDEFINED, {1, 2, 3, 0}}) : std::nullopt;
}

// "Uncalibrated", unless it is sRGB, whose curve applies to grey too.
NewTag ColourSpaceTag(const Tag& tag, const ExifContext& context) {
  const bool srgb = context.change.converted ? context.change.srgb : tag.Number() == 1;
  return ShortTag({srgb ? 1.0 : 0xFFFF});
}

struct ExifRule {
  std::vector<std::uint16_t> codes;
  Effects stale_after;
  NewTag (*follow)(const Tag& tag, const ExifContext& context) = nullptr;
  // What a warning calls the tag. Null for one that repeats the file's own header, or its profile.
  const char* name = nullptr;
};

// For the first directory and the camera's alike, as TIFF/EP puts the camera's tags in the first.
// Any other tag records how the picture was taken, which stays true.
const std::vector<ExifRule>& ExifRules() {
  static const std::vector<ExifRule> rules{
      {{TIFFTAG_ORIENTATION}, effect::kUpright, UprightTag},
      {{TIFFTAG_IMAGEWIDTH, EXIFTAG_PIXELXDIMENSION}, effect::kMove, SideTag<0>},
      {{TIFFTAG_IMAGELENGTH, EXIFTAG_PIXELYDIMENSION}, effect::kMove, SideTag<1>},
      {{EXIFTAG_FOCALPLANEXRESOLUTION, TIFFTAG_EP_FOCALPLANEXRESOLUTION},
       effect::kMove,
       FocalPlaneTag<0>,
       "size of the sensor"},
      {{EXIFTAG_FOCALPLANEYRESOLUTION, TIFFTAG_EP_FOCALPLANEYRESOLUTION},
       effect::kMove,
       FocalPlaneTag<1>,
       "size of the sensor"},
      {{EXIFTAG_SUBJECTAREA, EXIFTAG_SUBJECTLOCATION},
       effect::kMove,
       SubjectTag,
       "position of the subject"},
      {{EXIFTAG_FOCALLENGTHIN35MMFILM}, effect::kReframe, FilmFocalLengthTag, "35 mm focal length"},
      {{EXIFTAG_CFAPATTERN, TIFFTAG_CFAPATTERN, TIFFTAG_CFAREPEATPATTERNDIM},
       effect::kMosaic,
       nullptr,
       "colour filter pattern"},
      {{EXIFTAG_SPATIALFREQUENCYRESPONSE, TIFFTAG_EP_SPATIALFREQUENCYRESPONSE, TIFFTAG_EP_NOISE},
       effect::kFilter | effect::kResize,
       nullptr,
       "measure of sharpness or noise"},
      {{EXIFTAG_OECF, TIFFTAG_LINEARIZATIONTABLE, TIFFTAG_BLACKLEVEL, TIFFTAG_WHITELEVEL},
       effect::kValues,
       nullptr,
       "calibration of the sensor's levels"},
      {{TIFFTAG_DEFAULTCROPORIGIN, TIFFTAG_DEFAULTCROPSIZE, TIFFTAG_ACTIVEAREA,
        TIFFTAG_MASKEDAREAS},
       effect::kMove,
       nullptr,
       "crop of the sensor"},
      {{TIFFTAG_TRANSFERFUNCTION}, effect::kColours | effect::kType, nullptr, "tone curve"},
      {{TIFFTAG_XMLPACKET}, effect::kFile, nullptr, "copy of the XMP"},
      {{TIFFTAG_PHOTOSHOP}, effect::kPicture, nullptr, "block of Photoshop resources"},
      {{TIFFTAG_ICCPROFILE}, effect::kColours, nullptr, "colour profile"},

      {{EXIFTAG_COLORSPACE}, effect::kColours, ColourSpaceTag},
      {{TIFFTAG_WHITEPOINT, TIFFTAG_PRIMARYCHROMATICITIES, kInteroperabilityTag}, effect::kColours},
      {{EXIFTAG_GAMMA}, effect::kConverted},
      {{TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_EXTRASAMPLES, TIFFTAG_PHOTOMETRIC, TIFFTAG_PLANARCONFIG},
       effect::kChannels | effect::kFormat},
      {{TIFFTAG_BITSPERSAMPLE, TIFFTAG_SAMPLEFORMAT, TIFFTAG_REFERENCEBLACKWHITE},
       effect::kChannels | effect::kType | effect::kFormat},
      {{TIFFTAG_YCBCRCOEFFICIENTS}, effect::kColours | effect::kFormat},
      {{EXIFTAG_COMPONENTSCONFIGURATION}, effect::kChannels | effect::kFormat, ComponentsTag},
      {{TIFFTAG_YCBCRPOSITIONING}, effect::kFile, ChromaPositionTag},
      {{TIFFTAG_COMPRESSION, TIFFTAG_YCBCRSUBSAMPLING, EXIFTAG_COMPRESSEDBITSPERPIXEL,
        TIFFTAG_ROWSPERSTRIP, TIFFTAG_TILEWIDTH, TIFFTAG_TILELENGTH, TIFFTAG_MINSAMPLEVALUE,
        TIFFTAG_MAXSAMPLEVALUE},
       effect::kFile},
      {{kPixelPointerTags.begin(), kPixelPointerTags.end()}, effect::kFile}};
  return rules;
}

void FollowDirectory(std::vector<std::uint8_t>& exif, std::size_t offset, const Directory& tags,
                     const ExifContext& context, Warnings& warnings) {
  for (const ExifRule& rule : ExifRules()) {
    const Effects effects = context.change.effects & rule.stale_after;
    for (const std::uint16_t code : rule.codes) {
      if (effects == 0 || !tags.contains(code)) continue;
      const NewTag tag = rule.follow == nullptr ? NewTag() : rule.follow(tags.at(code), context);
      if (tag) {
        TagReader::Replace(exif, offset, code, *tag);
        continue;
      }
      TagReader::Erase(exif, offset, code);
      if (rule.name == nullptr) continue;
      WarnOnce(warnings, std::format("the EXIF's {} was dropped: {}", rule.name, CauseOf(effects)));
    }
  }
}

// After a quarter turn, what was across is down.
void SwapResolutions(std::vector<std::uint8_t>& exif, std::size_t offset) {
  const Directory tags = TagReader(AsText(exif)).Read(offset);
  for (const std::uint16_t across :
       {TIFFTAG_XRESOLUTION, EXIFTAG_FOCALPLANEXRESOLUTION, TIFFTAG_EP_FOCALPLANEXRESOLUTION}) {
    const std::uint16_t down = across + 1;
    if (!tags.contains(across) || !tags.contains(down)) continue;
    TagReader::Replace(exif, offset, across, tags.at(down));
    TagReader::Replace(exif, offset, down, tags.at(across));
  }
}

// The first directory's successor is the thumbnail, which is a JPEG or some strips.
void DropThumbnail(std::vector<std::uint8_t>& exif) {
  TagReader reader(AsText(exif));
  if (reader.first() == 0 || reader.After(reader.first()) == 0) return;
  Directory thumbnail = reader.Read(reader.After(reader.first()));
  Overwrite(exif, reader.order(), reader.LinkOf(reader.first()), 4, 0);
  const bool jpeg = thumbnail.contains(TIFFTAG_JPEGIFOFFSET);
  const Tag& starts = thumbnail[jpeg ? TIFFTAG_JPEGIFOFFSET : TIFFTAG_STRIPOFFSETS];
  const Tag& sizes = thumbnail[jpeg ? TIFFTAG_JPEGIFBYTECOUNT : TIFFTAG_STRIPBYTECOUNTS];
  double done = TagWriter::kHeaderBytes;  // Strips ascend, so no byte is cleared twice.
  for (std::size_t i = 0; i < starts.count(); ++i) {
    const double start = starts.Number(i);
    const double end = start + sizes.Number(i);
    const auto size = static_cast<double>(exif.size());
    const bool inside = start >= done && start < size && end >= start;
    if (!inside) continue;
    if (end >= size) return exif.resize(static_cast<std::size_t>(start));
    std::fill_n(&exif[static_cast<std::size_t>(start)], static_cast<std::size_t>(end - start), 0);
    done = end;
  }
}

// Only its maker can edit a note, so one that shows the original goes whole.
void DropPreviews(std::vector<std::uint8_t>& exif, const PhotoChange& change, Warnings& warnings) {
  if (!change.Has(effect::kPicture) || !HoldsJpeg(AsText(exif))) return;
  if (HasMakerNote(exif)) {
    WarnOnce(warnings, "the EXIF's maker note was dropped: it holds a preview of the original");
  }
  exif = ExifWithoutMakerNote(exif);
}

}  // namespace

void UpdateExif(std::vector<std::uint8_t>& exif, const PhotoChange& change, Warnings& warnings) {
  DropThumbnail(exif);
  DropPreviews(exif, change, warnings);

  TagReader reader(AsText(exif));
  const std::size_t first_at = reader.first();
  const Directory first = reader.Read(first_at);
  const std::size_t camera_at = OffsetIn(first, TIFFTAG_EXIFIFD);
  const Directory camera = reader.Read(camera_at);
  const std::size_t interoperability_at = OffsetIn(camera, kInteroperabilityTag);

  const ExifContext context{change,
                            change.FocalPlaneFactors(NumberIn(camera, EXIFTAG_PIXELXDIMENSION, 0),
                                                     NumberIn(camera, EXIFTAG_PIXELYDIMENSION, 0))};
  FollowDirectory(exif, first_at, first, context, warnings);
  FollowDirectory(exif, camera_at, camera, context, warnings);
  if (change.exchanges_sides()) {
    for (const std::size_t offset : {first_at, camera_at}) SwapResolutions(exif, offset);
  }
  if (change.Has(effect::kMove)) {
    constexpr std::uint16_t kRelatedWidth = 4097;
    constexpr std::uint16_t kRelatedHeight = 4098;
    for (const auto& [code, side] :
         {std::pair<std::uint16_t, std::uint64_t>(kRelatedWidth, change.to.width),
          {kRelatedHeight, change.to.height}}) {
      TagReader::Replace(exif, interoperability_at, code, Tag::Integers(TIFF_LONG, {side}));
    }
  }
  // A TIFF gets no maker note.
  if (change.Has(effect::kReframe | effect::kTurn) && camera.contains(EXIFTAG_MAKERNOTE) &&
      change.format != &formats::kTiff) {
    WarnOnce(warnings,
             "the EXIF's maker note was left as it is: any focus points and faces in it are those "
             "of the original picture");
  }
}

}  // namespace sluice::codecs
