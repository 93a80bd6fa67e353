#include "codecs/tiff/tags.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <utility>

#include "codecs/metadata/exif.h"
#include "codecs/metadata/markup.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/geotiff.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"
#include "common/formats/stored_sample.h"

namespace sluice::codecs {
namespace {

constexpr std::uint16_t kStkPlanes = 33629;

constexpr auto kOtherKeptTags = std::to_array<std::uint16_t>(
    {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_RESOLUTIONUNIT, TIFFTAG_PAGENAME,
     TIFFTAG_PAGENUMBER, TIFFTAG_EXTRASAMPLES, TIFFTAG_RICHTIFFIPTC, TIFFTAG_GDAL_METADATA,
     TIFFTAG_GDAL_NODATA});

// Whether a tag says how the pixels are stored, or gives their extremes. A result has its own.
bool IsStorage(std::uint16_t code) {
  constexpr auto kRanges =
      std::to_array<std::pair<int, int>>({{TIFFTAG_SUBFILETYPE, TIFFTAG_FILLORDER},
                                          {TIFFTAG_STRIPOFFSETS, TIFFTAG_PLANARCONFIG},
                                          {TIFFTAG_FREEOFFSETS, TIFFTAG_FREEBYTECOUNTS},
                                          {TIFFTAG_GROUP3OPTIONS, TIFFTAG_GROUP4OPTIONS},
                                          {TIFFTAG_PREDICTOR, TIFFTAG_CONSECUTIVEBADFAXLINES},
                                          {TIFFTAG_INKSET, TIFFTAG_INKSET},
                                          {TIFFTAG_SAMPLEFORMAT, TIFFTAG_SMAXSAMPLEVALUE},
                                          {TIFFTAG_JPEGTABLES, TIFFTAG_JPEGTABLES},
                                          {TIFFTAG_JPEGPROC, TIFFTAG_REFERENCEBLACKWHITE},
                                          {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH}});
  return std::ranges::any_of(
      kRanges, [&](auto range) { return code >= range.first && code <= range.second; });
}

// GDAL gives an item of one band the attribute `sample`, which counts from 0.
void RenumberGdalBands(std::string& xml, const PageChange& change, Warnings& warnings) {
  bool lost = false;
  EditElements(xml, "Item", [&](std::string_view text) {
    std::string item(text);
    const std::optional<double> band = FindNumber(item, "sample");
    const bool lists_every_band = item.find("\"NODATA_VALUES\"") != std::string::npos;
    if (!band && !lists_every_band) return item;
    const bool exists = band && *band >= 0 && *band < change.from.channels;
    if (const auto now = exists ? change.ChannelInResult(static_cast<int>(*band)) : std::nullopt) {
      SetValues(item, "sample", std::to_string(*now));
      return item;
    }
    // The result's own tags say which band is which colour.
    lost |= item.find("role=\"colorinterp\"") == std::string::npos;
    return std::string();
  });
  if (lost)
    warnings.emplace_back("GDAL's metadata of single bands was dropped: the channels changed");
}

GeoTiffStorage GeoTiffStorageOf(const Directory& page) {
  if (std::ranges::none_of(page, IsGeoTag) && !page.contains(TIFFTAG_GDAL_METADATA) &&
      !page.contains(TIFFTAG_GDAL_NODATA)) {
    return {};
  }
  const auto side = [&](std::uint16_t code) {
    return static_cast<int>(std::min<std::size_t>(OffsetIn(page, code), 1 << 16));
  };
  return {NumberIn(page, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE,
          side(TIFFTAG_TILEWIDTH), side(TIFFTAG_TILELENGTH)};
}

// ImageJ stores the lookup table of 16-bit and float samples as a ColorMap that is no palette.
bool HasLookupTable(const Directory& page) {
  constexpr std::size_t kValues = std::size_t{3} * 256;
  const bool indices = NumberIn(page, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_PALETTE &&
                       NumberIn(page, TIFFTAG_BITSPERSAMPLE, 1) <= 8;
  return !indices && NumberIn(page, TIFFTAG_SAMPLESPERPIXEL, 1) == 1 &&
         page.contains(TIFFTAG_COLORMAP) && page.at(TIFFTAG_COLORMAP).count() == kValues;
}

// A mask is a channel to the filters, but no sample to the file's tags.
PageChange WithoutMask(PageChange change) {
  for (const auto& [shape, layout] :
       {std::pair(&change.from, &change.source_layout), {&change.to, &change.layout}}) {
    if (!layout->mask) continue;
    --shape->channels;
    layout->mask = layout->alpha = false;
  }
  return change;
}

}  // namespace

std::optional<float> NodataIn(const Directory& page) {
  const std::string text(Trim(TextIn(page, TIFFTAG_GDAL_NODATA)));
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{})
    return std::nullopt;
  return ToFloat(value);
}

void CheckNoHiddenPages(const Directory& first, std::size_t pages) {
  const bool stk = first.contains(kStkPlanes) && first.at(kStkPlanes).count() > 1;
  if (pages == 1 && (stk || DescribesSeveralPlanes(TextIn(first, TIFFTAG_IMAGEDESCRIPTION)))) {
    throw Unsupported(formats::kTiff,
                      "a whole stack in one page, as in STK and ImageJ's largest files,");
  }
}

Decoded ReadTiffTags(TagReader& file, std::size_t offset, TiffTags& native) {
  Decoded decoded;
  auto& [metadata, warnings] = decoded;
  Directory page = file.Read(offset);
  native.geotiff_storage = GeoTiffStorageOf(page);
  if (HasLookupTable(page)) native.tags.insert(page.extract(TIFFTAG_COLORMAP));
  metadata.resolution = ResolutionIn(page);
  metadata.icc = AsBytes(page[TIFFTAG_ICCPROFILE].bytes);
  metadata.xmp = AsBytes(page[TIFFTAG_XMLPACKET].bytes);
  page.erase(TIFFTAG_ICCPROFILE);
  page.erase(TIFFTAG_XMLPACKET);
  if (page.erase(TIFFTAG_SUBIFD) > 0) warnings.emplace_back("the TIFF's overviews were dropped");
  const std::string description = TextIn(page, TIFFTAG_IMAGEDESCRIPTION);
  native.calibrated = IsImageJ(description) || IsOme(description);
  if (native.calibrated || IsShaped(description)) {
    native.tags.insert(page.extract(TIFFTAG_IMAGEDESCRIPTION));
  }
  metadata.exif = TakeExif(file, page, warnings);

  constexpr std::size_t kMostNamed = 20;
  std::vector<std::string> lost;
  for (auto& entry : page) {
    if (IsGeoTag(entry) || std::ranges::count(kOtherKeptTags, entry.first) > 0) {
      native.tags.insert(std::move(entry));
    } else if (!IsStorage(entry.first) && lost.size() < kMostNamed) {
      lost.push_back(std::to_string(entry.first));
    }
  }
  if (!lost.empty()) warnings.push_back("these TIFF tags were dropped: " + Join(lost));
  if (file.left_out())
    warnings.emplace_back("some of the TIFF's tags are damaged and were dropped");
  return decoded;
}

const FormatInfo& TiffTags::format() const { return formats::kTiff; }

std::size_t TiffTags::bytes() const {
  constexpr std::size_t kEntryBytes = 128;  // A tag without its values.
  std::size_t sum = 0;
  for (const auto& [code, tag] : tags) sum += kEntryBytes + tag.bytes.size();
  return sum;
}

void TiffTags::Remove(const Strip& strip) {
  if (strip.exif) tags.erase(TIFFTAG_RICHTIFFIPTC);
}

void TiffTags::Follow(const PageChange& whole_change, Warnings& warnings) {
  const PageChange change = WithoutMask(whole_change);
  // In another type the value of an opaque alpha may differ, so the result is not premultiplied.
  if (!change.keeps_other_channels() || (premultiplied && change.from.type != change.to.type)) {
    premultiplied = false;
    tags.erase(TIFFTAG_EXTRASAMPLES);
  }
  if (tags.contains(TIFFTAG_GDAL_METADATA)) {
    std::string xml = TextIn(tags, TIFFTAG_GDAL_METADATA);
    EraseBetween(xml, "<Item name=\"STATISTICS_", "</Item>");
    if (change.changes_channels()) RenumberGdalBands(xml, change, warnings);
    tags[TIFFTAG_GDAL_METADATA] = Tag::Text(xml);
  }
  if (std::string text = TextIn(tags, TIFFTAG_IMAGEDESCRIPTION); !text.empty()) {
    if (UpdateDescription(text, change, planar, warnings)) {
      tags[TIFFTAG_IMAGEDESCRIPTION] = Tag::Text(text);
    } else {
      tags.erase(TIFFTAG_IMAGEDESCRIPTION);
      warnings.emplace_back(
          "the TIFF's description of its axes was dropped: it does not fit the result");
    }
  }
  if (change.scales() && calibrated && ResolutionIn(tags)) {
    for (const auto& [code, map] : {std::pair(TIFFTAG_XRESOLUTION, change.coordinates.x),
                                    {TIFFTAG_YRESOLUTION, change.coordinates.y}}) {
      tags[code] = Tag::Fraction(tags[code].Number() / map.scale);
    }
  }
  if (change.moves()) MoveGeoreferencing(tags, change, warnings);
}

void TiffTags::FollowTurn(Warnings& warnings) {
  tags.erase(TIFFTAG_XRESOLUTION);
  tags.erase(TIFFTAG_YRESOLUTION);
  if (std::erase_if(tags, IsGeoTag) + tags.erase(TIFFTAG_IMAGEDESCRIPTION) > 0) {
    warnings.emplace_back(
        "the TIFF's georeferencing or description of its axes was dropped: the picture was turned");
  }
}

void TiffTags::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  const auto warn = [&](bool present, std::string_view what) {
    if (present) warnings.push_back(NotWritten(what, written));
  };
  const std::string description = TextIn(tags, TIFFTAG_IMAGEDESCRIPTION);
  const bool only_shape = IsShaped(description) && description.find(']') + 2 == description.size();
  warn(!description.empty() && !only_shape, "TIFF's description");
  warn(std::ranges::any_of(tags, IsGeoTag), "GeoTIFF georeferencing");
  warn(tags.contains(TIFFTAG_GDAL_METADATA), "GDAL metadata");
  warn(tags.contains(TIFFTAG_GDAL_NODATA) && !written.output->states_nodata, "no-data value");
  warn(tags.contains(TIFFTAG_RICHTIFFIPTC), "IPTC");
  warn(tags.contains(TIFFTAG_PAGENAME), "page's name");
}

void PutTiffTags(const Metadata& metadata, TagWriter& file, Directory& page) {
  Directory own = metadata.NativeAs<TiffTags>().tags;
  own.erase(TIFFTAG_EXTRASAMPLES);  // The writer has taken it where it fits.
  // The file's own spelling stays, as programs compare it with the samples in double precision.
  if (NodataIn(own) != metadata.nodata) own.erase(TIFFTAG_GDAL_NODATA);
  if (metadata.nodata) {
    own.emplace(TIFFTAG_GDAL_NODATA,
                Tag::Text(std::format("{}", static_cast<double>(*metadata.nodata))));
  }
  if (const auto& resolution = metadata.resolution; resolution && !ResolutionIn(own)) {
    own[TIFFTAG_XRESOLUTION] = Tag::Fraction(resolution->x);
    own[TIFFTAG_YRESOLUTION] = Tag::Fraction(resolution->y);
    const std::uint64_t unit = resolution->absolute ? RESUNIT_INCH : RESUNIT_NONE;
    own[TIFFTAG_RESOLUTIONUNIT] = Tag::Integers(TIFF_SHORT, {unit});
  }
  if (!metadata.icc.empty())
    own[TIFFTAG_ICCPROFILE] = {TIFF_UNDEFINED, std::string(AsText(metadata.icc))};
  if (!metadata.xmp.empty())
    own[TIFFTAG_XMLPACKET] = {TIFF_BYTE, std::string(AsText(metadata.xmp))};
  page.merge(own);
  PutExif(metadata.exif, file, page);
}

}  // namespace sluice::codecs
