#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/tiff/directories.h"

// Which channel and slice each page of a stack is, by the description of ImageJ, OME or tifffile.
namespace sluice::codecs {

// As in PageInfo. Pages of which a description says nothing are one volume, in the file's order.
struct StackPlace {
  int channel = 0;
  int channels = 1;
  int volume = -1;
  int slice = 0;
  std::array<double, 3> voxel{};
};

// An axis along which pages lie: they go on to the next of its `count` after every `step`.
struct StackAxis {
  std::size_t step = 1;
  std::size_t count = 1;
};

// Adds those of an array of that many `pages`, whose volumes are new ones.
void AddStackPlaces(std::size_t pages, StackAxis channels, StackAxis depth,
                    const std::array<double, 3>& voxel, std::vector<StackPlace>& places);

// Zero for a unit of length that it does not know.
double MicrometresIn(std::string_view unit);

// Sets the channel of each of the file's `pages`, which lie at these `places`, and if they are
// probed as `volumes` their slice. A description that does not fit them says nothing.
void NumberStackPages(std::span<const std::byte> file, std::span<const TiffPagePlace> places,
                      bool volumes, std::span<PageInfo> pages);

// Whether there are several volumes, each of one slice.
bool HasNoDepth(std::span<const PageInfo> pages);
constexpr const char* kNoDepthWarning =
    "each page was filtered by itself: by the TIFF's description they are channels, times or "
    "series, and none lie along the depth";

}  // namespace sluice::codecs
