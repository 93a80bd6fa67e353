#include "codecs/tiff/tags.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <format>
#include <set>
#include <utility>

#include "codecs/metadata/exif.h"
#include "codecs/metadata/iptc.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/free_fields.h"
#include "codecs/tiff/gdal.h"
#include "codecs/tiff/geotiff.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/nodata.h"
#include "codecs/tiff/ome.h"
#include "codecs/tiff/resolution.h"
#include "codecs/tiff/shaped.h"
#include "codecs/tiff/slices.h"
#include "codecs/tiff/tag_names.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"
#include "common/formats/stored_sample.h"
#include "common/plan/epilogue.h"

namespace sluice::codecs {
namespace {

constexpr auto kOtherKeptTags = std::to_array<std::uint16_t>(
    {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, TIFFTAG_RESOLUTIONUNIT, TIFFTAG_XPOSITION,
     TIFFTAG_YPOSITION, TIFFTAG_PAGENAME, TIFFTAG_PAGENUMBER, TIFFTAG_EXTRASAMPLES,
     TIFFTAG_RICHTIFFIPTC, TIFFTAG_GDAL_METADATA, TIFFTAG_GDAL_NODATA});

// Whether a tag says how the pixels are stored, or gives their extremes. A result has its own.
bool IsStorage(std::uint16_t code) {
  constexpr int kWindowsPadding = 59932;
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
                                          {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH},
                                          {TIFFTAG_LERC_PARAMETERS, TIFFTAG_LERC_PARAMETERS},
                                          {kWindowsPadding, kWindowsPadding + 1}});
  return std::ranges::any_of(
      kRanges, [&](auto range) { return code >= range.first && code <= range.second; });
}

// ImageJ stores the lookup table of 16-bit and float samples as a ColorMap that is no palette.
bool HasLookupTable(const Directory& page) {
  constexpr std::size_t kValues = std::size_t{3} * 256;
  const bool indices = NumberIn(page, TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_PALETTE &&
                       NumberIn(page, TIFFTAG_BITSPERSAMPLE, 1) <= 8;
  return !indices && NumberIn(page, TIFFTAG_SAMPLESPERPIXEL, 1) == 1 &&
         page.contains(TIFFTAG_COLORMAP) && page.at(TIFFTAG_COLORMAP).count() == kValues;
}

// Whether each directory is a page, and no overview or mask. `file` is a copy, so that this does
// not use up what the caller may read.
std::vector<bool> WhichArePages(TagReader file) {
  std::vector<bool> is_page;
  std::set<std::size_t> seen;
  for (std::size_t at = file.first(); at != 0 && seen.insert(at).second; at = file.After(at)) {
    const Directory directory = file.Read(at);
    if (directory.empty()) break;
    is_page.push_back(
        (OffsetIn(directory, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0);
  }
  if (std::ranges::count(is_page, false) == 0) is_page.clear();
  return is_page;
}

// Moves the description to `native` where it states sizes, and so cannot travel as EXIF.
void TakeDescription(Directory& page, TiffTags& native) {
  const std::string text = TextIn(page, TIFFTAG_IMAGEDESCRIPTION);
  native.calibrated = IsImageJ(text) || IsOme(text) || HasMicroscopeResolution(page);
  const auto take = [&](std::uint16_t code) { native.tags.insert(page.extract(code)); };
  if (IsImageJ(text) || IsOme(text) || IsShaped(text)) {
    take(TIFFTAG_IMAGEDESCRIPTION);
  } else if (HasInstrumentDescription(page)) {
    take(TIFFTAG_IMAGEDESCRIPTION);
    if (SoftwareNamesFormat(page)) take(TIFFTAG_SOFTWARE);
  }
  if (HasScanImageSettings(page)) {
    take(TIFFTAG_SOFTWARE);
    take(TIFFTAG_ARTIST);
  }
}

bool IsInstrumentText(std::string_view description) {
  return !description.empty() && !IsImageJ(description) && !IsOme(description) &&
         !IsShaped(description);
}

// Returns whether there were any.
bool EraseInstrumentSettings(Directory& tags) {
  if (IsInstrumentText(TextIn(tags, TIFFTAG_IMAGEDESCRIPTION))) {
    tags.erase(TIFFTAG_IMAGEDESCRIPTION);
  } else if (!tags.contains(TIFFTAG_SOFTWARE)) {
    return false;
  }
  tags.erase(TIFFTAG_SOFTWARE);
  tags.erase(TIFFTAG_ARTIST);
  return true;
}

// An empty text removes the tag.
void SetTiffText(Directory& tags, std::uint16_t code, std::string_view text) {
  tags[code] = Tag::Text(text);
  if (text.empty()) tags.erase(code);
}

// The change from the samples that the input stores to those that the result stores, which is what
// their tags describe. A mask is none of them, and a decoder may have made colours of them.
PageChange StoredChange(PageChange change, const TiffTags& page) {
  for (const auto& [shape, layout] :
       {std::pair(&change.from, &change.source_layout), {&change.to, &change.layout}}) {
    if (!layout->mask) continue;
    --shape->channels;
    layout->mask = layout->alpha = false;
  }
  const int added = page.stored_channels > 0 ? change.from.channels - page.stored_channels : 0;
  if (!change.picked.empty()) change.picked.resize(change.to.channels, kNoChannel);
  for (int& channel : change.picked) {
    if (added != 0) channel = channel < change.source_layout.colours ? kNoChannel : channel - added;
  }
  change.from.channels -= added;
  change.source_layout.colours -= added;
  if (change.source_layout.colours < 1) change.source_layout = {};
  if (page.expanded || added != 0) change.values = {.levels = std::nullopt, .copied = false};
  return change;
}

// A description speaks of a whole stack's values, of which a step may have changed one channel's.
PageChange StackChange(PageChange first) {
  if (first.all_pages == nullptr) return first;
  const PageChange& own = first.all_pages->front();
  for (const PageChange& page : *first.all_pages) {
    if (page.from != own.from) continue;
    first.values.copied &= page.values.copied;
    if (page.values.keeps_levels() != own.values.keeps_levels()) first.values.levels.reset();
  }
  return first;
}

// `change` is that of the file's first page, whose tags are `first`.
void FollowOmeOfFile(std::string& xml, const PageChange& change, const TiffTags& first,
                     Warnings& warnings) {
  const std::vector<PageChange>& pages = *change.all_pages;
  std::vector<bool> is_page = first.is_page;
  const bool resliced = std::ranges::any_of(pages, ChangesDepth);
  if (resliced || std::ranges::count(is_page, true) != std::ssize(pages))
    is_page.assign(pages.size(), true);
  std::vector<PageChange> changes;
  changes.reserve(pages.size());
  std::vector<DirectoryFate> fates(is_page.size());
  int place = 0;
  for (std::size_t i = 0; i < fates.size(); ++i) {
    if (!is_page[i]) continue;
    const PageChange& page = pages[changes.size()];
    // Pages that were decoded alike are taken to be stored alike.
    changes.push_back(page.from == pages.front().from ? StoredChange(page, first)
                                                      : StoredChange(page, TiffTags()));
    changes.back().values.copied &= change.values.copied;
    fates[i] = {&changes.back(), place};
    place += page.layout.mask ? 2 : 1;
  }
  FollowOme(xml, fates, resliced ? &first.is_page : nullptr, warnings);
}

// A page of the result has the tags of the nearest one of the input, which may describe a stack.
void FollowDepth(TiffTags& page, const PageChange& change, Warnings& warnings) {
  page.resliced = true;
  if (page.tags.erase(TIFFTAG_PAGENAME) > 0)
    warnings.emplace_back("the pages' names were dropped: the slices changed");
  std::string text = TextIn(page.tags, TIFFTAG_IMAGEDESCRIPTION);
  const bool begins = change.place.value_or(SlicePlace{}).slice == 0;
  if (change.all_pages == nullptr) {
    page.imagej = {};
    const bool stays = IsShaped(text) ? begins || IsShapedPicture(text, change.from, page.planar)
                                      : !IsImageJ(text) && !IsOme(text);
    if (!stays) page.tags.erase(TIFFTAG_IMAGEDESCRIPTION);
    return;
  }
  std::optional<ImageJStack> stack;
  if (IsImageJ(text)) {
    stack = FollowImageJDepth(text, change);
    if (!stack)
      warnings.emplace_back("ImageJ's description was dropped: its axes do not fit the result");
    SetTiffText(page.tags, TIFFTAG_IMAGEDESCRIPTION, stack ? text : "");
  }
  page.imagej.FollowDepth(stack, change, warnings);
}

void FollowDescription(TiffTags& page, const PageChange& change, Warnings& warnings) {
  // An instrument's settings may also number the directories.
  const bool same_numbers = !change.moves() && !change.moves_slices() && change.from == change.to &&
                            !change.changes_channels() && KeepsNumbers(change.values) &&
                            page.is_page.empty();
  if (!same_numbers && EraseInstrumentSettings(page.tags)) {
    warnings.emplace_back(
        "the instrument's description was dropped: its sizes or values do not fit the result");
  }
  std::string text = TextIn(page.tags, TIFFTAG_IMAGEDESCRIPTION);
  if (IsImageJ(text)) {
    FollowImageJ(text, change, warnings);
    // Without a resolution, ImageJ takes a pixel to measure one unit.
    if (change.scales() && HasImageJUnit(text) && !ResolutionIn(page.tags)) {
      page.tags[TIFFTAG_XRESOLUTION] = page.tags[TIFFTAG_YRESOLUTION] = Tag::Fraction(1);
      page.tags[TIFFTAG_RESOLUTIONUNIT] = Tag::Integers(TIFF_SHORT, {RESUNIT_NONE});
    }
  } else if (IsOme(text) && change.all_pages != nullptr) {
    FollowOmeOfFile(text, change, page, warnings);
  } else if (IsOme(text)) {
    text.clear();
    warnings.emplace_back("a later page's OME description was dropped: only the first one counts");
  } else if (IsShaped(text)) {
    FollowShaped(text, change, page.planar, warnings);
  } else {
    text = WithoutStorage(text);
  }
  SetTiffText(page.tags, TIFFTAG_IMAGEDESCRIPTION, text);
}

}  // namespace

Decoded ReadTiffTags(TagReader& file, std::size_t offset, TiffTags& native) {
  Decoded decoded;
  auto& [metadata, warnings] = decoded;
  Directory page = file.Read(offset);
  native.stored_channels =
      static_cast<int>(std::clamp<std::size_t>(OffsetIn(page, TIFFTAG_SAMPLESPERPIXEL), 1, 0xFFFF));
  if (HasLookupTable(page)) native.tags.insert(page.extract(TIFFTAG_COLORMAP));
  native.imagej = ImageJMetadata::Take(page, file.order(), warnings);
  metadata.resolution = ResolutionIn(page);
  metadata.icc = AsBytes(page[TIFFTAG_ICCPROFILE].bytes);
  metadata.xmp = AsBytes(page[TIFFTAG_XMLPACKET].bytes);
  page.erase(TIFFTAG_ICCPROFILE);
  page.erase(TIFFTAG_XMLPACKET);
  page.erase(TIFFTAG_SUBIFD);
  TakeDescription(page, native);
  if (offset == file.first() &&
      (native.tags.contains(TIFFTAG_IMAGEDESCRIPTION) || page.contains(TIFFTAG_PAGENUMBER))) {
    native.is_page = WhichArePages(file);
  }
  metadata.exif = TakeExif(file, page, warnings);

  std::vector<std::uint16_t> lost;
  for (auto& entry : page) {
    if (IsGeoTag(entry) || std::ranges::count(kOtherKeptTags, entry.first) > 0) {
      native.tags.insert(std::move(entry));
    } else if (!IsStorage(entry.first)) {
      lost.push_back(entry.first);
    }
  }
  if (!lost.empty())
    warnings.push_back("some of the TIFF's tags were dropped: " + NameTiffTags(lost));
  if (file.left_out())
    warnings.emplace_back("some of the TIFF's tags are damaged and were dropped");
  return decoded;
}

std::size_t TiffTags::bytes() const {
  constexpr std::size_t kEntryBytes = 128;  // A tag without its values.
  std::size_t sum = imagej.bytes() + is_page.size() / 8;
  for (const auto& [code, tag] : tags) sum += kEntryBytes + tag.bytes.size();
  return sum;
}

void TiffTags::Remove(const Strip& strip) {
  if (std::string xml = TextIn(tags, TIFFTAG_GDAL_METADATA); strip.gps && !xml.empty()) {
    StripGdalPlace(xml);
    SetTiffText(tags, TIFFTAG_GDAL_METADATA, xml);
  }
  if (strip.gps && tags.contains(TIFFTAG_RICHTIFFIPTC)) {
    Tag& iptc = tags[TIFFTAG_RICHTIFFIPTC];
    iptc = {TIFF_UNDEFINED, IptcWithoutPlace(iptc.bytes)};
    if (iptc.bytes.empty()) tags.erase(TIFFTAG_RICHTIFFIPTC);
  }
  if (!strip.exif) return;
  tags.erase(TIFFTAG_RICHTIFFIPTC);
  EraseInstrumentSettings(tags);
  imagej.RemoveTexts();
}

void TiffTags::Follow(const PageChange& decoded_change, Warnings& warnings) {
  const PageChange change = StoredChange(decoded_change, *this);
  // In another type the value of an opaque alpha may differ, so the result is not premultiplied.
  if (!change.keeps_other_channels() || (premultiplied && change.from.type != change.to.type)) {
    premultiplied = false;
    tags.erase(TIFFTAG_EXTRASAMPLES);
  }
  if (change.changes_channels() && tags.erase(TIFFTAG_COLORMAP) > 0)
    warnings.emplace_back("ImageJ's lookup table was dropped: the channels changed");
  if (std::string xml = TextIn(tags, TIFFTAG_GDAL_METADATA); !xml.empty()) {
    FollowGdalItems(xml, change, warnings);
    SetTiffText(tags, TIFFTAG_GDAL_METADATA, xml);
  }
  const PageChange of_stack = StackChange(change);
  if (ChangesDepth(change)) FollowDepth(*this, change, warnings);
  FollowDescription(*this, of_stack, warnings);
  imagej.Follow(of_stack, warnings);
  FollowResolution(tags, change, calibrated, warnings);
  if (change.moves()) MoveGeoreferencing(tags, change, warnings);
  FollowGeoHeights(tags, change.values, warnings);
}

void TiffTags::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  const auto warn = [&](bool present, std::string_view what) {
    if (present) warnings.push_back(NotWritten(what, written));
  };
  const std::string description = TextIn(tags, TIFFTAG_IMAGEDESCRIPTION);
  const bool only_shape = IsShaped(description) && IsOnlyShape(description);
  warn((!description.empty() && !only_shape) || tags.contains(TIFFTAG_SOFTWARE),
       "TIFF's description");
  warn(std::ranges::any_of(tags, IsGeoTag), "GeoTIFF georeferencing");
  warn(HasLastingGdalItems(TextIn(tags, TIFFTAG_GDAL_METADATA)), "GDAL metadata");
  warn(tags.contains(TIFFTAG_GDAL_NODATA) && !written.output->states_nodata, "no-data value");
  warn(tags.contains(TIFFTAG_RICHTIFFIPTC), "IPTC");
  warn(tags.contains(TIFFTAG_PAGENAME), "page's name");
  warn(HasCanvasPosition(tags), "position on the canvas");
  warn(tags.contains(TIFFTAG_COLORMAP), "ImageJ lookup table");
  if (!source_storage.overviews.empty()) warnings.emplace_back(kOverviewsWarning);
  imagej.WarnOfLoss(written, warnings);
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
  metadata.NativeAs<TiffTags>().imagej.Put(page);
  PutExif(metadata.exif, file, page);
}

}  // namespace sluice::codecs
