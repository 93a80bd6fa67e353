#include "codecs/tiff/assembly.h"

#include <tiff.h>

#include <algorithm>
#include <format>
#include <limits>

#include "codecs/tiff/tags.h"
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

void AppendDirectory(const TiffPart& part, TagWriter& file) {
  Directory tags{
      {part.storage.tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS, file.Offsets(part.offsets)},
      {part.storage.tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS,
       file.Offsets(part.sizes)}};
  for (const auto& [code, value] : part.StorageTags()) {
    const bool each_sample = code == TIFFTAG_BITSPERSAMPLE || code == TIFFTAG_SAMPLEFORMAT;
    tags[code] = Tag::Integers(
        value > 0xFFFF ? TIFF_LONG : TIFF_SHORT,
        std::vector<std::uint64_t>(each_sample ? part.storage.shape.channels : 1, value));
  }
  if (part.mask) {
    tags[TIFFTAG_SUBFILETYPE] = Tag::Integers(TIFF_LONG, {FILETYPE_MASK});
  } else {
    DescribeChannels(part, tags);
    if (part.page_number) tags[TIFFTAG_PAGENUMBER] = *part.page_number;
    PutTiffTags(part.page->metadata, file, tags);
    StateExactNodata(*part.page, tags);
  }
  file.AddPage(tags);
}

// ImageJ takes directories for a plain stack wherever their pixels begin one picture apart,
// whatever their tags say. Whether that would mislead it if `next` began at `offset`, where `part`
// is the first.
bool WouldSeemContiguous(const TiffPart& part, const TiffPart& next, std::size_t place,
                         std::size_t offset) {
  const Shape& shape = part.storage.shape;
  const bool colour = shape.channels == 3 || shape.channels == 4;
  // 16-bit colour is exempt, and its compressed pages must have no gaps.
  if (colour && shape.type != SampleType::kU8 && part.storage.planes == 1) return false;
  const bool plain =
      part.storage.compression == COMPRESSION_NONE && !next.mask && next.storage.shape == shape;
  const std::size_t picture = shape.bytes() / (colour ? 1 : shape.channels);
  return !plain && offset == part.offsets.front() + place * picture;
}

// Whether the input's page numbers count overviews or masks, which are no pages of the result.
bool CountsOtherDirectories(const TiffTags& first) {
  const auto number = first.tags.find(TIFFTAG_PAGENUMBER);
  return !first.is_page.empty() && number != first.tags.end() &&
         number->second.Number(1) == static_cast<double>(first.is_page.size());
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

TiffAssembly::TiffAssembly(std::span<const Page> pages, const EncodeOptions& options) {
  const bool renumber = CountsOtherDirectories(pages.front().metadata.NativeAs<TiffTags>());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    const Page& page = pages[i];
    TiffStorage storage = ChooseTiffStorage(page, pages, options);
    parts_.push_back({&page, storage});
    if (renumber) parts_.back().page_number = Tag::Integers(TIFF_SHORT, {i, pages.size()});
    if (!page.metadata.LayoutOf(page.pixels.shape).mask) continue;
    storage.shape = {storage.shape.width, storage.shape.height, 1, SampleType::kU8};
    storage.planes = 1;
    storage.predictor = false;
    parts_.push_back({.page = &page, .storage = storage, .mask = true});
  }
}

std::size_t TiffAssembly::BeginPart() {
  if (begun_ > 0 && WouldSeemContiguous(parts_.front(), parts_.at(begun_), begun_, end_)) end_ += 2;
  ++begun_;
  return end_;
}

void TiffAssembly::AddBlock(std::size_t bytes) {
  TiffPart& part = parts_.at(begun_ - 1);
  part.offsets.push_back(end_);
  part.sizes.push_back(bytes);
  end_ += bytes;
}

// ImageJ cannot open a BigTIFF, so only a file that a plain one's offsets cannot reach becomes one.
void TiffAssembly::AppendDirectories(std::vector<std::uint8_t>& file, std::size_t gap) const {
  for (const bool big : {false, true}) {
    file.resize(end_ - gap);
    TagWriter directories(file, big, gap);
    for (const TiffPart& part : parts_) AppendDirectory(part, directories);
    if (gap + file.size() <= std::numeric_limits<std::uint32_t>::max()) return;
  }
}

}  // namespace sluice::codecs
