#include "codecs/tiff/hyperstack.h"

#include <tiff.h>

#include <algorithm>
#include <map>
#include <string>

#include "codecs/metadata/tags.h"
#include "codecs/support/file_view.h"
#include "codecs/tiff/description.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/ome_planes.h"
#include "codecs/tiff/shaped.h"
#include "codecs/tiff/xml_edit.h"

namespace sluice::codecs {
namespace {

// ImageJ's channels change fastest.
std::vector<StackChannel> ImageJChannels(std::string_view text, std::span<const PageInfo> pages) {
  const double channels = ImageJNumber(text, "channels").value_or(1);
  const auto count = static_cast<double>(pages.size());
  const bool fits =
      channels >= 1 && channels <= count && pages.size() % static_cast<std::size_t>(channels) == 0;
  if (!fits || ImageJCountsSamples(text, pages.front().shape.channels, count)) return {};
  return ChannelsInTurn(pages.size(), 1, static_cast<int>(channels));
}

// OME numbers the directories, among which are overviews and masks.
std::vector<StackChannel> OmeChannels(std::string_view xml, const TagReader& file,
                                      std::span<const TiffPagePlace> places) {
  pugi::xml_document document;
  if (!ParseShallowXml(xml, document)) return {};
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t at = file.first(); at != 0 && numbers.emplace(at, numbers.size()).second;) {
    at = at == places.back().directory ? 0 : file.After(at);
  }
  const std::vector<StackChannel> of_directories =
      ChannelsOfOmePlanes(document.document_element(), numbers.size());
  std::vector<StackChannel> channels;
  for (const TiffPagePlace& place : places) {
    channels.push_back(of_directories.at(numbers[place.directory]));
  }
  return channels;
}

}  // namespace

std::vector<StackChannel> ChannelsInTurn(std::size_t pages, std::size_t step, int channels) {
  std::vector<StackChannel> numbered(pages);
  for (std::size_t i = 0; i < pages; ++i)
    numbered[i] = {static_cast<int>(i / step % channels), channels};
  return numbered;
}

void NumberStackChannels(std::span<const std::byte> file, std::span<const TiffPagePlace> places,
                         std::span<PageInfo> pages) {
  TagReader tags(AsText(file));
  const std::string text = TextIn(tags.Read(places.front().directory), TIFFTAG_IMAGEDESCRIPTION);
  std::vector<StackChannel> channels;
  if (IsImageJ(text)) {
    channels = ImageJChannels(text, pages);
  } else if (IsOme(text)) {
    channels = OmeChannels(text, tags, places);
  } else if (IsShaped(text)) {
    channels = ShapedChannels(text, pages);
  }
  for (std::size_t i = 0; i < std::min(channels.size(), pages.size()); ++i) {
    pages[i].stack_channel = channels[i].channel;
    pages[i].stack_channels = channels[i].channels;
  }
}

}  // namespace sluice::codecs
