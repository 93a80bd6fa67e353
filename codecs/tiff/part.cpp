#include "codecs/tiff/part.h"

#include <tiff.h>

#include <algorithm>
#include <format>

#include "codecs/tiff/description.h"
#include "codecs/tiff/shaped.h"
#include "codecs/tiff/tags.h"
#include "common/base/arithmetic.h"
#include "common/formats/format_table.h"
#include "common/formats/typed_samples.h"

namespace sluice::codecs {
namespace {

int SampleFormat(SampleType type) {
  if (IsFloat(type)) return SAMPLEFORMAT_IEEEFP;
  return RangeOf(type).first < 0 ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
}

int Photometric(const Page& page) {
  const ChannelLayout layout = page.metadata.LayoutOf(page.pixels.shape);
  if (layout.cmyk()) return PHOTOMETRIC_SEPARATED;
  if (layout.colours == 3) return PHOTOMETRIC_RGB;
  if (!page.metadata.palette.empty() && IsUnsigned(page.pixels.shape.type))
    return PHOTOMETRIC_PALETTE;
  return page.metadata.zero_is_white ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
}

// All the reds, then the greens, then the blues.
Tag ColourMapTag(std::span<const PaletteEntry> palette, std::size_t entries) {
  std::vector<std::uint64_t> map(3 * entries);
  for (std::size_t i = 0; i < std::min(entries, palette.size()); ++i) {
    map[i] = palette[i].red;
    map[entries + i] = palette[i].green;
    map[2 * entries + i] = palette[i].blue;
  }
  return Tag::Integers(TIFF_SHORT, map);
}

void DescribeChannels(const TiffPart& part, Directory& tags) {
  const Metadata& metadata = part.page->metadata;
  const ChannelLayout layout = metadata.LayoutOf(part.page->pixels.shape);
  if (!metadata.palette.empty() && layout.colours == 1) {
    // Signed and float samples cannot be indices, so theirs is a lookup table as ImageJ has it.
    const bool indices = Photometric(*part.page) == PHOTOMETRIC_PALETTE;
    tags[TIFFTAG_COLORMAP] = ColourMapTag(metadata.palette, indices ? 1 << part.bits() : 256);
  }
  std::vector<std::uint64_t> kinds(part.storage.shape.channels - layout.colours,
                                   EXTRASAMPLE_UNSPECIFIED);
  if (kinds.empty()) return;
  if (layout.alpha && !layout.mask) {
    const bool premultiplied = metadata.premultiplied && metadata.format == &formats::kTiff;
    kinds.back() = premultiplied ? EXTRASAMPLE_ASSOCALPHA : EXTRASAMPLE_UNASSALPHA;
  }
  const Directory& own = metadata.NativeAs<TiffTags>().tags;
  const auto stated = own.find(TIFFTAG_EXTRASAMPLES);
  const bool fits = stated != own.end() && stated->second.count() == kinds.size();
  tags[TIFFTAG_EXTRASAMPLES] = fits ? stated->second : Tag::Integers(TIFF_SHORT, kinds);
}

void StateExactNodata(const Page& page, Directory& tags) {
  const std::optional<double> nodata = page.metadata.exact_nodata;
  const SampleType type = page.pixels.shape.type;
  if (!nodata || !IsWide(type)) return;
  tags[TIFFTAG_GDAL_NODATA] =
      Tag::Text(IsFloat(type) ? std::format("{}", *nodata) : std::format("{:.0f}", *nodata));
}

// What programs need in order to read an overview as they read its page.
void DescribeOverview(const TiffPart& part, Directory& tags) {
  const Metadata& metadata = part.page->metadata;
  const Directory& own = metadata.NativeAs<TiffTags>().tags;
  if (metadata.nodata)
    tags[TIFFTAG_GDAL_NODATA] = Tag::Text(std::format("{}", static_cast<double>(*metadata.nodata)));
  if (metadata.orientation != 1) {
    tags[TIFFTAG_ORIENTATION] =
        Tag::Integers(TIFF_SHORT, {static_cast<std::uint64_t>(metadata.orientation)});
  }
  const std::string text = TextIn(own, TIFFTAG_IMAGEDESCRIPTION);
  if (!IsShaped(text)) return;
  Shape full = part.page->pixels.shape;
  full.channels = part.storage.shape.channels;
  const std::string halved =
      ShapedOverview(text, full, part.storage.shape, part.storage.planes > 1);
  if (!halved.empty()) tags[TIFFTAG_IMAGEDESCRIPTION] = Tag::Text(halved);
}

}  // namespace

int TiffPart::bits() const {
  return mask || storage.shape.type == SampleType::kBool
             ? 1
             : static_cast<int>(8 * SampleBytes(storage.shape.type));
}

std::map<std::uint16_t, int> TiffPart::StorageTags() const {
  const Shape& shape = storage.shape;
  std::map<std::uint16_t, int> tags{
      {TIFFTAG_IMAGEWIDTH, shape.width},
      {TIFFTAG_IMAGELENGTH, shape.height},
      {TIFFTAG_BITSPERSAMPLE, bits()},
      {TIFFTAG_COMPRESSION, storage.compression},
      {TIFFTAG_PHOTOMETRIC, mask ? PHOTOMETRIC_MASK : Photometric(*page)},
      {TIFFTAG_SAMPLESPERPIXEL, shape.channels},
      {storage.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP,
       static_cast<int>(storage.block_height)},
      {TIFFTAG_PLANARCONFIG, storage.planes > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
      {TIFFTAG_SAMPLEFORMAT, SampleFormat(shape.type)}};
  if (storage.tiled) tags[TIFFTAG_TILEWIDTH] = static_cast<int>(storage.block_width);
  if (storage.predictor) tags[TIFFTAG_PREDICTOR] = PREDICTOR_HORIZONTAL;
  return tags;
}

std::size_t TiffPart::blocks_across() const {
  return DivideUp<std::size_t>(storage.shape.width, storage.block_width);
}

std::size_t TiffPart::blocks_in_plane() const {
  return blocks_across() * DivideUp<std::size_t>(storage.shape.height, storage.block_height);
}

std::size_t TiffPart::block_row_bytes() const {
  return (storage.block_width * samples() * bits() + 7) / 8;
}

Rect TiffPart::RectOf(std::size_t block) const {
  const std::size_t left = block % blocks_across() * storage.block_width;
  const std::size_t top = block % blocks_in_plane() / blocks_across() * storage.block_height;
  return {static_cast<int>(left), static_cast<int>(top),
          static_cast<int>(std::min(storage.block_width, storage.shape.width - left)),
          static_cast<int>(std::min(storage.block_height, storage.shape.height - top))};
}

std::size_t TiffPart::BytesOf(std::size_t block) const {
  return (storage.tiled ? storage.block_height : RectOf(block).height) * block_row_bytes();
}

Directory TiffPart::Tags(TagWriter& file, std::size_t first_block) const {
  std::vector<std::uint64_t> places = offsets;
  for (std::uint64_t& place : places) place += first_block;
  Directory tags{
      {storage.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, file.Offsets(places)},
      {storage.tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS, file.Offsets(sizes)}};
  for (const auto& [code, value] : StorageTags()) {
    const bool each_sample = code == TIFFTAG_BITSPERSAMPLE || code == TIFFTAG_SAMPLEFORMAT;
    tags[code] =
        Tag::Integers(value > 0xFFFF ? TIFF_LONG : TIFF_SHORT,
                      std::vector<std::uint64_t>(each_sample ? storage.shape.channels : 1, value));
  }
  const std::uint64_t kind =
      (mask ? FILETYPE_MASK : 0) | (halvings > 0 ? FILETYPE_REDUCEDIMAGE : 0);
  if (kind != 0) tags[TIFFTAG_SUBFILETYPE] = Tag::Integers(TIFF_LONG, {kind});
  if (mask) return tags;
  DescribeChannels(*this, tags);
  if (halvings > 0) {
    DescribeOverview(*this, tags);
  } else {
    if (page_number) tags[TIFFTAG_PAGENUMBER] = *page_number;
    PutTiffTags(page->metadata, file, tags);
    if (!description.empty()) tags.emplace(TIFFTAG_IMAGEDESCRIPTION, Tag::Text(description));
  }
  StateExactNodata(*page, tags);
  return tags;
}

}  // namespace sluice::codecs
