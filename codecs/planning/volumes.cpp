#include "codecs/planning/volumes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>
#include <map>
#include <tuple>

#include "common/base/fields.h"
#include "common/base/names.h"

namespace sluice::codecs {
namespace {

void CheckIsAlike(const PageInfo& first, const PageInfo& page, int number) {
  const auto kind = [](const PageInfo& of) {
    return std::tuple(of.shape, of.layout, of.orientation, of.nodata.has_value(),
                      std::bit_cast<unsigned>(of.nodata.value_or(0)), of.maximum, of.indices);
  };
  if (kind(first) == kind(page)) return;
  const auto describe = [](const Shape& shape) {
    return std::format("{}x{}x{} {}", shape.width, shape.height, shape.channels, Name(shape.type));
  };
  throw Error(
      Reason::kUnsupportedFile,
      first.shape != page.shape
          ? std::format("its pages are no volume: page {} is {}, and an earlier one {}", number + 1,
                        describe(page.shape), describe(first.shape))
          : std::format("its pages are no volume: page {} has other colours, orientation or "
                        "no-data value than an earlier one",
                        number + 1));
}

std::vector<SlicePlace> PlacesInResult(std::span<const Volume> volumes,
                                       std::span<const ResultPage> results) {
  const bool raw = std::ssize(volumes.front().pages) != results.front().change.depth.from;
  if (!raw && std::ranges::none_of(results, &ImageChange::moves_slices, &ResultPage::change))
    return SlicePlacesOf(volumes);
  std::vector<SlicePlace> places;
  std::vector<int> groups;  // Volumes whose pages take turns are in one.
  int last_page = -1;
  for (int volume = 0; volume < std::ssize(volumes); ++volume) {
    const std::vector<int>& pages = volumes[volume].pages;
    const auto [first, last] = std::ranges::minmax(pages);
    groups.push_back(first > last_page ? volume : groups.back());
    last_page = std::max(last_page, last);
    const ImageChange& change = results[volume].change;
    for (int slice = 0; slice < change.depth.to; ++slice) {
      const double source =
          std::clamp(change.coordinates.z(slice + 0.5), 0.0, std::ssize(pages) - 1.0);
      // A file's first page describes it.
      places.push_back({volume, slice, slice == 0 ? first : pages[static_cast<int>(source)]});
      if (slice > 0 && places.back().page == first && pages.size() > 1)
        places.back().page = pages[pages.front() == first ? 1 : 0];
    }
  }
  std::ranges::sort(places, {}, [&](const SlicePlace& place) {
    return std::tuple(groups[place.volume], place.slice, place.volume);
  });
  return places;
}

}  // namespace

std::vector<Volume> VolumesOf(std::span<const PageInfo> pages) {
  std::vector<Volume> volumes;
  std::map<int, std::size_t> places;
  for (int page = 0; page < std::ssize(pages); ++page) {
    const auto [place, is_new] = places.emplace(pages[page].volume, volumes.size());
    Volume& volume = is_new ? volumes.emplace_back(pages[page]) : volumes[place->second];
    CheckIsAlike(volume.info, pages[page], page);
    volume.pages.push_back(page);
  }
  for (Volume& volume : volumes) {
    std::ranges::stable_sort(volume.pages, {}, [&](int page) { return pages[page].slice; });
    volume.info.shape.depth = static_cast<int>(volume.pages.size());
  }
  return volumes;
}

std::vector<Volume> UnitsOf(const FileInfo& info) {
  if (info.volume) return VolumesOf(info.pages);
  std::vector<Volume> units;
  units.reserve(info.pages.size());
  for (const PageInfo& page : info.pages) units.push_back({page, {static_cast<int>(units.size())}});
  return units;
}

std::vector<SlicePlace> SlicePlacesOf(std::span<const Volume> volumes) {
  std::vector<SlicePlace> places;
  for (int volume = 0; volume < std::ssize(volumes); ++volume) {
    for (int slice = 0; const int page : volumes[volume].pages)
      places.push_back({volume, slice++, page});
  }
  std::ranges::sort(places, {}, &SlicePlace::page);
  return places;
}

std::vector<ResultPage> SlicesOf(std::span<const Volume> volumes,
                                 std::span<const ResultPage> results,
                                 std::span<const Metadata> metadata) {
  std::vector<ResultPage> pages;
  for (const SlicePlace& place : PlacesInResult(volumes, results)) {
    const ResultPage& whole = results[place.volume];
    ResultPage& page = pages.emplace_back(SliceOf(whole.pixels, place.slice),
                                          metadata.empty() ? whole.metadata : metadata[place.page],
                                          whole.change, whole.plain_alpha, place);
    page.metadata.nodata = whole.metadata.nodata;
    page.metadata.exact_nodata = whole.metadata.exact_nodata;
    if (whole.change.converted) page.metadata.icc = whole.metadata.icc;
  }
  return pages;
}

void CheckMayHaveDepth(const Chain& chain, const Shape& shape) {
  if (shape.depth == 1 || chain.options().volume) return;
  throw Error(Reason::kBadRequest, "the pixels have a depth, and the chain is for images",
              fields::kVolume, {{fields::kVolume}});
}

void WarnOfVoxels(const Chain& chain, const PageInfo& volume, Warnings& warnings) {
  const auto [across, down, deep] = volume.voxel;
  const bool known = across > 0 && deep > 0;
  if (!chain.demands().cubic_voxels || volume.shape.depth == 1 || !known ||
      std::abs(deep / across - 1) < 0.01) {
    return;
  }
  WarnOnce(warnings,
           std::format("its voxels are {:.3g} times as deep as they are wide, and sigma_z= "
                       "was taken to be sigma; give {:.3g} times sigma for a round blur",
                       deep / across, across / deep));
}

}  // namespace sluice::codecs
