#include "codecs/tiff/free_fields.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <string>

#include "common/base/text.h"

namespace sluice::codecs {
namespace {

enum class FieldSubject : std::uint8_t {
  kSide,
  kPixelSize,
  kPixelSide,
  kPlace,
  kValues,
  kType,
  kChannels,
  kSlices,
  kSliceSide,
  kSlicePlace
};

struct UsualFieldNames {
  FieldSubject subject;
  std::string_view names;  // As PlainFieldName gives them, each between spaces.
};

constexpr std::array<UsualFieldNames, 10> kUsualFieldNames{{
    {FieldSubject::kSide,
     " width height imagewidth imageheight imagelength sizex sizey xsize ysize dimx dimy ncols"
     " nrows columns rows numcolumns numrows size dimensions roi "},
    {FieldSubject::kPixelSize,
     " pixelsize pixelsizexy pixelspacing pixelscale voxelsize elementsize resolution"
     " spatialresolution cellsize gsd mpp micronsperpixel umperpixel "},
    {FieldSubject::kPixelSide,
     " pixelsizex pixelsizey pixelwidth pixelheight physicalsizex physicalsizey voxelsizex"
     " voxelsizey xresolution yresolution resolutionx resolutiony mppx mppy geotransform xorigin"
     " yorigin "},
    {FieldSubject::kPlace,
     " origin xorigin yorigin originx originy positionx positiony xposition yposition bounds bbox"
     " extent geotransform roi ulx uly lrx lry xllcorner yllcorner "},
    {FieldSubject::kValues,
     " scalefactor addoffset validrange validmin validmax actualrange min max minimum maximum"
     " fillvalue missingvalue units "},
    {FieldSubject::kType, " dtype datatype pixeltype bitdepth bitsperpixel bitspersample "},
    {FieldSubject::kChannels,
     " band bands bandcount bandnames defaultbands bbl wavelength wavelengths fwhm channels"
     " channelnames sizec "},
    {FieldSubject::kSlices,
     " sizez zsize dimz depth imagedepth slices nslices numslices size dimensions "},
    {FieldSubject::kSliceSide,
     " spacing zspacing zstep slicespacing slicethickness pixelsizez physicalsizez voxelsizez"
     " voxeldepth voxelsize elementsize zresolution resolutionz zorigin "},
    {FieldSubject::kSlicePlace, " origin zorigin originz positionz zposition "},
}};

// "Camera|Pixel_Size (um)" gives "pixelsize".
std::string PlainFieldName(std::string_view name) {
  name = name.substr(0, name.rfind(" #"));  // Bio-Formats numbers the fields that share a name.
  std::string plain;
  for (const char letter : Lower(name.substr(name.find_last_of("#|.:") + 1))) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) plain += letter;
  }
  const bool has_unit =
      plain.ends_with("nm") || (plain.ends_with("um") && !plain.ends_with("imum"));
  return plain.substr(0, plain.size() - (has_unit ? 2 : 0));
}

bool SubjectChanged(FieldSubject subject, std::string_view value, const PageChange& change) {
  const auto outdated = [&](int before, int after) {
    return before != after && MentionsNumber(value, before);
  };
  switch (subject) {
    case FieldSubject::kSide:  // A height may also be a satellite's, so the value must agree.
      return outdated(change.from.width, change.to.width) ||
             outdated(change.from.height, change.to.height);
    case FieldSubject::kPixelSize:
      return change.scales() || (change.exchanges_sides() && !ParseNumber(Trim(value)));
    case FieldSubject::kPixelSide:
      return change.scales() || change.exchanges_sides();
    case FieldSubject::kPlace:
      return change.reframes() || change.turns();
    case FieldSubject::kValues:
      return !KeepsNumbers(change.values);
    case FieldSubject::kType:
      return change.from.type != change.to.type;
    case FieldSubject::kChannels:
      return change.changes_channels() && change.from.channels > 1;
    case FieldSubject::kSlices:
      return outdated(change.depth.from, change.depth.to);
    case FieldSubject::kSliceSide:
      return change.coordinates.z.scale != 1 || change.depth.projected;
    case FieldSubject::kSlicePlace:
      return change.coordinates.z.offset != 0 || change.depth.projected;
  }
  return false;
}

}  // namespace

bool MentionsNumber(std::string_view text, int number) {
  const std::string digits = std::to_string(number);
  const auto in_number = [&](std::size_t at) {
    return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  for (std::size_t at = text.find(digits); at != std::string_view::npos;
       at = text.find(digits, at + 1)) {
    if (!in_number(at - 1) && !in_number(at + digits.size())) return true;
  }
  return false;
}

bool IsStaleField(std::string_view name, std::string_view value, const PageChange& change,
                  bool of_one_channel) {
  std::string word = ' ' + PlainFieldName(name) + ' ';
  // GDAL names the bands of an ENVI file in the items Band_1, Band_2 and so on.
  if (word.starts_with(" band") && ParseNumber(Trim(word.substr(5)))) word = " band ";
  return std::ranges::any_of(kUsualFieldNames, [&](const UsualFieldNames& usual) {
    return usual.names.find(word) != std::string_view::npos &&
           (!of_one_channel || usual.subject != FieldSubject::kChannels) &&
           SubjectChanged(usual.subject, value, change);
  });
}

bool KeepsNumbers(const ValueChange& values) {
  return values.keeps_levels() && values.range_gain == 1;
}

}  // namespace sluice::codecs
