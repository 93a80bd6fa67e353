#include "codecs/tiff/hyperstack.h"

#include <tiff.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "codecs/metadata/tags.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/ome_volumes.h"
#include "codecs/tiff/shaped.h"
#include "codecs/tiff/xml_edit.h"

namespace sluice::codecs {
namespace {

// ImageJ's channels change fastest, and then its slices.
std::vector<StackPlace> ImageJPlaces(std::string_view text, const Directory& first,
                                     std::span<const PageInfo> pages) {
  const ImageJStack stack = ImageJStackOf(text, pages.front().shape.channels, pages.size());
  std::vector<StackPlace> places;
  AddStackPlaces(pages.size(), {1, stack.channels}, {stack.channels, stack.slices},
                 ImageJVoxel(text, first), places);
  return places;
}

// OME numbers the directories, among which are overviews and masks.
std::vector<StackPlace> OmePlaces(std::string_view xml, const TagReader& file,
                                  std::span<const TiffPagePlace> pages) {
  pugi::xml_document document;
  if (!ParseShallowXml(xml, document)) return {};
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t at = file.first(); at != 0 && numbers.emplace(at, numbers.size()).second;) {
    at = at == pages.back().directory ? 0 : file.After(at);
  }
  const std::vector<StackPlace> of_directories =
      PlacesOfOmePlanes(document.document_element(), numbers.size());
  std::vector<StackPlace> places;
  for (const TiffPagePlace& page : pages)
    places.push_back(of_directories.at(numbers[page.directory]));
  return places;
}

// Each array has its description on its first page. A stack that was appended page by page has as
// many arrays, and is still one volume.
std::vector<StackPlace> ShapedPlaces(TagReader& file, std::span<const TiffPagePlace> pages) {
  std::vector<StackPlace> places;
  bool only_pictures = true;
  while (places.size() < pages.size() && pages[places.size()].shift == 0) {
    const Directory first = file.Read(pages[places.size()].directory);
    const std::optional<ShapedStack> stack = ShapedStackOf(first, pages.size() - places.size());
    if (!stack) break;
    only_pictures &= stack->pages == 1;
    AddStackPlaces(stack->pages, stack->channels, stack->depth, stack->voxel, places);
  }
  if (only_pictures) places.clear();
  return places;
}

}  // namespace

void AddStackPlaces(std::size_t pages, StackAxis channels, StackAxis depth,
                    const std::array<double, 3>& voxel, std::vector<StackPlace>& places) {
  const std::size_t first = places.size();
  for (std::size_t i = 0; i < pages; ++i) {
    const std::size_t slice = i / depth.step % depth.count;
    places.push_back(
        {static_cast<int>(i / channels.step % channels.count), static_cast<int>(channels.count),
         static_cast<int>(first + i - slice * depth.step), static_cast<int>(slice), voxel});
  }
}

double MicrometresIn(std::string_view unit) {
  static const std::map<std::string_view, double> units{
      {"pm", 1e-6},  {"Å", 1e-4},    {"nm", 1e-3},    {"µm", 1},   {"μm", 1},   {"um", 1},
      {"micron", 1}, {"microns", 1}, {"\\u00B5m", 1}, {"mm", 1e3}, {"cm", 1e4}, {"m", 1e6}};
  const auto found = units.find(unit);
  return found == units.end() ? 0 : found->second;
}

void NumberStackPages(std::span<const std::byte> file, std::span<const TiffPagePlace> places,
                      bool volumes, std::span<PageInfo> pages) {
  TagReader tags(AsText(file));
  const Directory first = tags.Read(places.front().directory);
  const std::string text = TextIn(first, TIFFTAG_IMAGEDESCRIPTION);
  std::vector<StackPlace> found;
  if (IsImageJ(text)) {
    found = ImageJPlaces(text, first, pages);
  } else if (IsOme(text)) {
    found = OmePlaces(text, tags, places);
  } else if (IsShaped(text)) {
    found = ShapedPlaces(tags, places);
  }
  found.resize(pages.size());
  for (std::size_t i = 0; i < pages.size(); ++i) {
    pages[i].stack_channel = found[i].channel;
    pages[i].stack_channels = found[i].channels;
    if (!volumes) continue;
    pages[i].volume = found[i].volume + 1;
    pages[i].slice = found[i].slice;
    pages[i].voxel = found[i].voxel;
  }
}

bool HasNoDepth(std::span<const PageInfo> pages) {
  std::set<int> volumes;
  const auto is_new = [&](const PageInfo& page) { return volumes.insert(page.volume).second; };
  return pages.size() > 1 && std::ranges::all_of(pages, is_new);
}

}  // namespace sluice::codecs
