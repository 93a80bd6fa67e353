#include "codecs/tiff/directories.h"

#include <tiff.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <optional>
#include <set>
#include <utility>

#include "codecs/metadata/tags.h"
#include "codecs/support/file_view.h"
#include "codecs/support/refusals.h"
#include "codecs/tiff/cloud.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/geotiff.h"
#include "codecs/tiff/tags.h"
#include "common/base/text.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

constexpr std::uint16_t kStkPlanes = 33629;

struct DirectoryChain {
  std::vector<std::size_t> offsets;
  std::size_t broken_link = 0;  // The last link, where it leads to no directory.
};

// Follows only the links, which costs far less than reading the directories.
DirectoryChain FollowLinks(std::string_view file) {
  const TagReader tags(file);
  const std::size_t word = file.substr(2, 2).find('+') == std::string_view::npos ? 4 : 8;
  const auto first_tag = [&](std::size_t offset) {
    return AsNumber(file.substr(offset + (word == 4 ? 2 : 8), 2), tags.order());
  };
  DirectoryChain chain;
  std::set<std::size_t> seen;
  for (std::size_t at = tags.first(); at != 0 && seen.insert(at).second; at = tags.After(at)) {
    const bool inside = at < file.size() && file.size() - at >= 2 * word + 2;
    const bool whole = inside && tags.LinkOf(at) + word <= file.size();
    // Tags are nearly always in order, and one of the first three is in every directory.
    const bool ordinary =
        inside && first_tag(at) >= TIFFTAG_SUBFILETYPE && first_tag(at) <= TIFFTAG_IMAGEWIDTH;
    if (!whole && (ordinary || chain.offsets.empty())) throw CutShort(formats::kTiff);
    if (!ordinary && !chain.offsets.empty() &&
        !(whole && TagReader(file).Read(at).contains(TIFFTAG_IMAGEWIDTH))) {
      chain.broken_link = at;
      break;
    }
    chain.offsets.push_back(at);
  }
  return chain;
}

double PixelsIn(const Directory& page) {
  return NumberIn(page, TIFFTAG_IMAGEWIDTH, 0) * NumberIn(page, TIFFTAG_IMAGELENGTH, 0);
}

double SamplesIn(const Directory& page) {
  return PixelsIn(page) * NumberIn(page, TIFFTAG_SAMPLESPERPIXEL, 1);
}

double BytesIn(const Directory& page) {
  return SamplesIn(page) * NumberIn(page, TIFFTAG_BITSPERSAMPLE, 1) / 8;
}

bool HasSubfileType(const Directory& page, std::size_t bit) {
  return (OffsetIn(page, TIFFTAG_SUBFILETYPE) & bit) != 0;
}

// Their pictures need a camera's own decoder, and what libtiff reads of them is a preview.
void RefuseCameraRaw(std::string_view file, const Directory& first) {
  const bool preview =
      HasSubfileType(first, FILETYPE_REDUCEDIMAGE) && first.contains(TIFFTAG_SUBIFD);
  const bool canon = file.size() > 11 && file.substr(8, 3) == "CR\2";
  if (preview || canon || first.contains(TIFFTAG_DNGVERSION)) {
    throw Unsupported(formats::kTiff, "a camera's raw data, or a preview in place of its picture,");
  }
}

// How many planes the first page says that it stands for, where it says so.
double PlanesAnnounced(const Directory& first) {
  if (first.contains(kStkPlanes)) return static_cast<double>(first.at(kStkPlanes).count());
  const std::string text = TextIn(first, TIFFTAG_IMAGEDESCRIPTION);
  const auto between = [&](std::string_view opening, char closing) {
    const std::size_t start = text.find(opening);
    if (start == std::string::npos) return std::string_view();
    const std::string_view rest = std::string_view(text).substr(start + opening.size());
    return rest.substr(0, rest.find(closing));
  };
  if (IsImageJ(text)) return ParseNumber(between("\nimages=", '\n')).value_or(1);
  if (!IsShaped(text) || text.find(R"("truncated": true)") == std::string::npos) return 1;
  double samples = 1;
  for (const std::string_view side : Split(between("[", ']'), ',')) {
    samples *= ParseNumber(Trim(side)).value_or(1);
  }
  return samples / std::max(1.0, SamplesIn(first));
}

// ImageJ does this past 4 GB, and so do MetaMorph's STK files.
void AddPlanesOfOneDirectory(const Directory& first, std::size_t file_bytes,
                             const ProbeOptions& options, std::vector<TiffPagePlace>& pages) {
  const double planes = std::floor(PlanesAnnounced(first));
  // Bio-Formats counts the samples of a pixel among ImageJ's images.
  if (planes <= 1 || (planes == NumberIn(first, TIFFTAG_SAMPLESPERPIXEL, 1) &&
                      planes * BytesIn(first) > static_cast<double>(file_bytes))) {
    return;
  }
  if (NumberIn(first, TIFFTAG_COMPRESSION, COMPRESSION_NONE) != COMPRESSION_NONE ||
      first.contains(TIFFTAG_TILEWIDTH) || NumberIn(first, TIFFTAG_BITSPERSAMPLE, 1) < 8) {
    throw Unsupported(formats::kTiff, "a whole stack packed into one page");
  }
  if (planes * std::max(1.0, BytesIn(first)) > static_cast<double>(file_bytes)) {
    throw CutShort(formats::kTiff);
  }
  const auto count = static_cast<std::size_t>(planes);
  options.CheckPageCount(count);
  for (std::size_t plane = 1; plane < count; ++plane) {
    pages.push_back({.directory = pages.front().directory,
                     .shift = plane * static_cast<std::size_t>(BytesIn(first))});
  }
}

// The bytes of the file that a directory accounts for: its own, and those of its blocks.
double BytesClaimedBy(const Directory& page) {
  constexpr double kEntryBytes = 20;
  double sum = 0;
  for (const auto& [code, tag] : page) {
    sum += kEntryBytes + static_cast<double>(tag.bytes.size());
    if (code != TIFFTAG_STRIPBYTECOUNTS && code != TIFFTAG_TILEBYTECOUNTS) continue;
    for (const double count : tag.Numbers()) sum += count;
  }
  return sum;
}

// A writer may leave any number in the last link. Pages were cut off instead where it leads just
// past the end, or the file describes a stack, or has bytes that belong to no page.
void JudgeBrokenLink(std::size_t link, const Directory& first, std::size_t file_bytes,
                     double claimed_bytes, Warnings& warnings) {
  constexpr double kSlack = 1 << 16;
  const std::string text = TextIn(first, TIFFTAG_IMAGEDESCRIPTION);
  const double past_end = static_cast<double>(link) - static_cast<double>(file_bytes);
  const bool described = IsImageJ(text) || IsOme(text) || IsShaped(text);
  const bool unclaimed = static_cast<double>(file_bytes) - claimed_bytes > 4096;
  if (past_end > -16 && (past_end < 2 * BytesIn(first) + kSlack || described || unclaimed)) {
    throw CutShort(formats::kTiff);
  }
  warnings.emplace_back("a page may be missing: the TIFF points to one that is not there");
}

bool IsMaskOf(const Directory& mask, const Directory& page) {
  const auto same = [&](std::uint16_t code) {
    return OffsetIn(mask, code) == OffsetIn(page, code);
  };
  return same(TIFFTAG_IMAGEWIDTH) && same(TIFFTAG_IMAGELENGTH) &&
         SamplesIn(mask) == PixelsIn(mask) && NumberIn(mask, TIFFTAG_BITSPERSAMPLE, 1) <= 8 &&
         NumberIn(mask, TIFFTAG_SAMPLEFORMAT, 1) == 1;
}

int SideIn(const Directory& page, std::uint16_t code, std::size_t most = 1 << 30) {
  return static_cast<int>(std::min(OffsetIn(page, code), most));
}

void NoteTiles(const Directory& page, SourceStorage& storage) {
  if (storage.tile_width > 0) return;
  storage.tile_width = SideIn(page, TIFFTAG_TILEWIDTH, 1 << 16);
  storage.tile_height = SideIn(page, TIFFTAG_TILELENGTH, 1 << 16);
}

// What tells an overview from a slide's label, or from a preview in other colours.
struct PictureForm {
  explicit PictureForm(const Directory& page)
      : width(SideIn(page, TIFFTAG_IMAGEWIDTH)),
        height(SideIn(page, TIFFTAG_IMAGELENGTH)),
        samples(NumberIn(page, TIFFTAG_SAMPLESPERPIXEL, 1)),
        bits(NumberIn(page, TIFFTAG_BITSPERSAMPLE, 1)) {}

  [[nodiscard]] int side() const { return std::max(width, height); }
  [[nodiscard]] bool Reduces(const PictureForm& page) const {
    const double skew = std::abs(1.0 * width * page.height - 1.0 * height * page.width);
    return samples == page.samples && bits == page.bits && side() > 0 && side() <= page.side() &&
           skew <= 1.0 * page.width + page.height;
  }
  bool operator==(const PictureForm&) const = default;

  int width;
  int height;
  double samples;
  double bits;
};

// Notes how each page is stored, and gives it its overviews.
class StorageFinder {
 public:
  StorageFinder(std::string_view file, std::vector<TiffPagePlace>& pages, Warnings& warnings)
      : subdirectories_(file), pages_(pages), warnings_(warnings) {}

  // Of the last of the pages.
  void AddPage(const Directory& page) {
    if (std::exchange(latest_, std::nullopt)) first_of_run_ = forms_.size();
    SourceStorage& storage = pages_.back().storage;
    storage.uncompressed =
        NumberIn(page, TIFFTAG_COMPRESSION, COMPRESSION_NONE) == COMPRESSION_NONE;
    storage.compressed_map = !storage.uncompressed && IsMap(page);
    storage.side = forms_.emplace_back(page).side();
    NoteTiles(page, storage);
    const auto children = page.find(TIFFTAG_SUBIFD);
    if (children == page.end()) return;
    storage.in_subdirectories = true;
    for (std::size_t i = 0; i < std::min(children->second.count(), kMostOverviews); ++i) {
      const double offset = children->second.Number(i);
      const Directory child =
          subdirectories_.Read(offset < 0x1p60 ? static_cast<std::size_t>(offset) : 0);
      if (!Give(forms_.size() - 1, child)) WarnOnce(warnings_, kOverviewsWarning);
    }
  }

  // Overviews follow their page, or a stack is followed by each level of all its pages.
  void AddOverview(const Directory& overview) {
    if (HasSubfileType(overview, FILETYPE_MASK)) return;
    const PictureForm form(overview);
    turn_ = std::exchange(latest_, form) == form ? turn_ + 1 : first_of_run_;
    if (!Give(turn_, overview) && !Give(forms_.size() - 1, overview))
      WarnOnce(warnings_, kOverviewsWarning);
  }

 private:
  static constexpr std::size_t kMostOverviews = 32;

  bool Give(std::size_t page, const Directory& overview) {
    const PictureForm form(overview);
    if (page >= forms_.size() || !form.Reduces(forms_[page])) return false;
    SourceStorage& storage = pages_[page].storage;
    if (form.side() == storage.side || storage.overviews.size() == kMostOverviews) return false;
    storage.overviews.push_back(form.side());
    if (!storage.in_subdirectories) NoteTiles(overview, storage);
    return true;
  }

  TagReader subdirectories_;
  std::vector<TiffPagePlace>& pages_;
  Warnings& warnings_;
  std::vector<PictureForm> forms_;
  std::optional<PictureForm> latest_;  // The directory before, if that was an overview.
  std::size_t first_of_run_ = 0;
  std::size_t turn_ = 0;
};

// Before GDAL had a mark for it, only the order of a file told that it was cloud optimized.
bool IsCloudOptimized(std::string_view file, const Directory& first, const DirectoryChain& chain,
                      const SourceStorage& storage) {
  if (!first.contains(TIFFTAG_TILEOFFSETS) || storage.in_subdirectories) return false;
  return HasCloudGhostArea(file) ||
         (IsMap(first) && !storage.overviews.empty() &&
          std::ranges::max(chain.offsets) < OffsetIn(first, TIFFTAG_TILEOFFSETS));
}

}  // namespace

std::vector<TiffPagePlace> FindTiffPages(std::span<const std::byte> file,
                                         const ProbeOptions& options, Warnings& warnings) {
  const DirectoryChain chain = FollowLinks(AsText(file));
  if (chain.offsets.empty()) throw Corrupt(formats::kTiff, "it has no page");
  options.CheckPageCount(chain.offsets.size());
  TagReader tags(AsText(file));
  const Directory first = tags.Read(chain.offsets.front());
  RefuseCameraRaw(AsText(file), first);

  std::vector<TiffPagePlace> pages;
  Directory latest;
  Warnings lost;
  StorageFinder storage(AsText(file), pages, lost);
  double claimed_bytes = 0;
  for (const std::size_t offset : chain.offsets) {
    Directory directory = offset == chain.offsets.front() ? first : tags.Read(offset);
    if (chain.broken_link != 0) claimed_bytes += BytesClaimedBy(directory);
    if (HasSubfileType(directory, FILETYPE_REDUCEDIMAGE)) {
      storage.AddOverview(directory);
    } else if (!HasSubfileType(directory, FILETYPE_MASK) || pages.empty()) {
      pages.push_back({offset});
      storage.AddPage(directory);
      latest = std::move(directory);
    } else if (pages.back().mask == 0 && IsMaskOf(directory, latest)) {
      pages.back().mask = offset;
    } else {
      WarnOnce(warnings, "the TIFF's mask was dropped: it is not one plane of the picture's size");
    }
  }
  // An overview that was saved by itself is the picture.
  if (pages.empty()) {
    pages.push_back({chain.offsets.front()});
    storage.AddPage(first);
    if (chain.offsets.size() == 1) lost.clear();
  }
  warnings.insert(warnings.end(), lost.begin(), lost.end());
  pages.front().storage.cloud_optimized =
      pages.size() == 1 && IsCloudOptimized(AsText(file), first, chain, pages.front().storage);
  if (chain.offsets.size() == 1) AddPlanesOfOneDirectory(first, file.size(), options, pages);
  if (chain.broken_link != 0 && pages.back().shift == 0) {
    JudgeBrokenLink(chain.broken_link, first, file.size(), claimed_bytes, warnings);
  }
  return pages;
}

}  // namespace sluice::codecs
