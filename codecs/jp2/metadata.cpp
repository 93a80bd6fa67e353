#include "codecs/jp2/metadata.h"

#include <tiff.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <format>
#include <memory>
#include <ranges>

#include "codecs/metadata/exif.h"
#include "codecs/metadata/photo_change.h"
#include "codecs/metadata/trailer.h"
#include "codecs/metadata/xmp.h"
#include "codecs/support/boxes.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/geotiff.h"

namespace sluice::codecs {
namespace {

constexpr std::size_t kUuidBytes = 16;
constexpr std::string_view kExifUuid = "JpgTiffExif->JP2";
constexpr std::string_view kXmpUuid =
    "\xBE\x7A\xCF\xCB\x97\xA9\x42\xE8\x9C\x71\x99\x94\x91\xE3\xAF\xAC";
constexpr std::string_view kGeoUuid =
    "\xB1\x4B\xF8\xBD\x08\x3D\x4B\x43\xA5\xAE\x8C\xD7\xD5\xA6\xCE\x03";

std::string Jp2Number(std::uint64_t number, std::size_t bytes) {
  return NumberBytes(number, bytes, std::endian::big);
}

// Pixels a metre, down and then across: two fractions, and then two powers of ten.
std::optional<Resolution> ReadJp2Resolution(std::string_view boxes) {
  std::string_view box = FindBox(boxes, "resc");
  if (box.empty()) box = FindBox(boxes, "resd");
  if (box.size() < 10) return std::nullopt;
  const FileView fields(box, formats::kJp2);
  const auto density = [&](std::size_t axis) {
    const std::uint32_t below = fields.BigEndian(4 * axis + 2, 2);
    const double power = std::pow(10, static_cast<std::int8_t>(box[8 + axis]));
    return below == 0 ? 0 : power * fields.BigEndian(4 * axis, 2) / below;
  };
  return Resolution::PerMetre(density(1), density(0));
}

std::string Jp2ResolutionBox(const Resolution& resolution) {
  std::string fractions;
  std::string powers;
  // The fraction's 254 and four powers of ten turn inches into metres exactly.
  for (const double density : {resolution.y, resolution.x}) {
    const double power = std::clamp(std::ceil(std::log10(density / 65535)), -100.0, 100.0);
    fractions += Jp2Number(std::llround(std::min(density / std::pow(10, power), 65535.0)), 2) +
                 Jp2Number(254, 2);
    powers += static_cast<char>(power + 4);
  }
  return MakeBox("res ", MakeBox("resc", fractions + powers));
}

// By each word, be it a name or text.
bool XmlNamesPlace(std::string xml) {
  std::ranges::replace_if(xml, [](unsigned char letter) { return std::isalpha(letter) == 0; }, ' ');
  return std::ranges::any_of(xml | std::views::split(' '), [](const auto& word) {
    return NamesPlace({word.begin(), word.end()});
  });
}

// A GeoTIFF of one pixel, which is the header's first byte.
std::string GeoJp2Of(Directory tags) {
  for (const auto& [code, value] : {std::pair<std::uint16_t, std::uint64_t>(TIFFTAG_IMAGEWIDTH, 1),
                                    {TIFFTAG_IMAGELENGTH, 1},
                                    {TIFFTAG_BITSPERSAMPLE, 8},
                                    {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                                    {TIFFTAG_STRIPOFFSETS, 8},
                                    {TIFFTAG_STRIPBYTECOUNTS, 1}}) {
    tags[code] = Tag::Integers(TIFF_SHORT, {value});
  }
  std::vector<std::uint8_t> file(TagWriter::kHeaderBytes);
  TagWriter(file, /*big=*/false).AddPage(tags);
  return std::string(AsText(file));
}

std::string Jp2HeaderBox(const Page& page, int bits) {
  constexpr std::uint64_t kWavelets = 7;
  const Shape& shape = page.pixels.shape;
  const Metadata& metadata = page.metadata;
  const ChannelLayout layout = metadata.LayoutOf(shape);
  const int opaque = shape.channels - (layout.alpha ? 1 : 0);
  const int colours =
      opaque == 3 && !layout.known_extras && metadata.icc.empty() ? 3 : layout.colours;
  const int depth = bits - 1 + (shape.type == SampleType::kI16 ? 0x80 : 0);
  std::string boxes = MakeBox("ihdr", Jp2Number(shape.height, 4) + Jp2Number(shape.width, 4) +
                                          Jp2Number(shape.channels, 2) + Jp2Number(depth, 1) +
                                          Jp2Number(kWavelets, 1) + Jp2Number(0, 2));
  boxes +=
      MakeBox("colr", metadata.icc.empty()
                          ? Jp2Number(1 << 16, 3) + Jp2Number(colours == 3 ? kJp2Srgb : kJp2Grey, 4)
                          : Jp2Number(2 << 16, 3).append(AsText(metadata.icc)));
  if (shape.channels > colours) {
    // Each channel has its number, its kind, and the colour that it is or applies to.
    std::string definitions = Jp2Number(shape.channels, 2);
    for (int channel = 0; channel < shape.channels; ++channel) {
      const std::uint64_t other = channel < opaque ? 0xFFFFFFFF : 1 << 16;
      definitions += Jp2Number(channel, 2) + Jp2Number(channel < colours ? channel + 1 : other, 4);
    }
    boxes += MakeBox("cdef", definitions);
  }
  if (metadata.resolution) boxes += Jp2ResolutionBox(*metadata.resolution);
  return MakeBox("jp2h", boxes);
}

}  // namespace

std::size_t Jp2Boxes::bytes() const {
  std::size_t sum = documents.size() + rights.size();
  for (const auto& [code, tag] : geo) sum += tag.bytes.size();
  return sum;
}

void Jp2Boxes::Remove(const Strip& strip) {
  if (strip.exif) rights.clear();
  hides_place = strip.gps && !strip.xmp && XmlNamesPlace(documents);
  if (strip.xmp || hides_place) documents.clear();
}

void Jp2Boxes::Follow(const PageChange& change, Warnings& warnings) {
  if (hides_place) warnings.emplace_back("the JPEG 2000's XML was dropped: it may hold the place");
  bare &= !change.converted;  // Only a box can hold the new profile.
  if (change.moves()) MoveGeoreferencing(geo, change, warnings);
  FollowGeoHeights(geo, change.values, warnings);
  const Effects effects = EffectsOf(change);
  if (documents.empty() || (effects & effect::kPicture) == 0) return;
  if (const Effects stale = effects & (effect::kMove | effect::kValues); stale != 0) {
    warnings.push_back(std::format("the JPEG 2000's XML was dropped: {}", CauseOf(stale)));
    documents.clear();
  } else {
    warnings.emplace_back(
        "the JPEG 2000's XML was left as it is: any statistics in it are the original's");
  }
}

void Jp2Boxes::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  if (!geo.empty()) warnings.push_back(NotWritten("GeoJP2 georeferencing", written));
  if (!documents.empty() || !rights.empty())
    warnings.push_back(NotWritten("JPEG 2000's XML", written));
}

Decoded ReadJp2Metadata(const Jp2Layout& layout) {
  const auto native = std::make_shared<Jp2Boxes>();
  native->bare = layout.boxes.empty();
  Decoded decoded{
      .metadata = {.icc = AsBytes(layout.icc),
                   .lossless = layout.reversible,
                   .resolution = ReadJp2Resolution(FindBox(FindBox(layout.boxes, "jp2h"), "res ")),
                   .native = native}};
  auto& [metadata, warnings] = decoded;
  std::string_view rest = layout.boxes;
  while (const std::optional<Box> box = TakeBox(rest)) {
    const auto& [type, content] = *box;
    const std::string_view uuid = type == "uuid" ? content.substr(0, kUuidBytes) : "";
    const std::string_view payload = content.substr(uuid.size());
    if (uuid == kExifUuid) {
      metadata.exif = ExifWithin(payload);
      OverruleOrientation(metadata.exif, 1);  // Viewers show the pixels as they are stored.
    } else if (uuid == kXmpUuid) {
      metadata.xmp = AsBytes(payload);
    } else if (uuid == kGeoUuid) {
      TagReader reader(payload);
      native->geo = reader.Read(reader.first());
      std::erase_if(native->geo, std::not_fn(IsGeoTag));
    } else if (type == "xml " || type == "asoc" || type == "jp2i") {
      (type == "jp2i" ? native->rights : native->documents) += MakeBox(type, content);
    } else if (type == "jp2c" && content.data() != layout.stream.data()) {
      WarnOnce(warnings, "a further picture was dropped: only the main picture is read");
    } else if (!type.starts_with("jp") && type != "jP  " && type != "ftyp" && type != "rreq" &&
               type != "free") {
      WarnOnce(warnings, OwnDataWarning(formats::kJp2));
    }
  }
  return decoded;
}

std::string Jp2Start(const Page& page, int bits, std::size_t stream_bytes) {
  const Metadata& metadata = page.metadata;
  const auto& native = metadata.NativeAs<Jp2Boxes>();
  if (native.bare) return {};
  std::string start = MakeBox("jP  ", "\r\n\x87\n") +
                      MakeBox("ftyp", "jp2 " + Jp2Number(0, 4) + "jp2 ") + Jp2HeaderBox(page, bits);
  const auto add = [&](std::string_view uuid, std::string_view payload) {
    if (!payload.empty()) start += MakeBox("uuid", std::string(uuid).append(payload));
  };
  add(kExifUuid, AsText(metadata.exif));
  add(kXmpUuid, AsText(metadata.xmp));
  if (!native.geo.empty()) add(kGeoUuid, GeoJp2Of(native.geo));
  return start + native.documents + native.rights + BoxHeader("jp2c", stream_bytes);
}

}  // namespace sluice::codecs
