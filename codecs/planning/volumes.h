#pragma once

#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "common/filters/chain.h"

// Codecs know only pages. This makes volumes of those, and pages of the filtered volumes.
namespace sluice::codecs {

// What one plan filters: a volume, or else a single page.
struct Volume {
  PageInfo info;           // Its first page's, with the depth.
  std::vector<int> pages;  // For each slice.
};

// Of pages that were probed as slices. Throws kUnsupportedFile where those of one volume differ.
std::vector<Volume> VolumesOf(std::span<const PageInfo> pages);
// The same for a file that was probed as slices, and otherwise one for each page.
std::vector<Volume> UnitsOf(const FileInfo& info);

// In the file's order.
std::vector<SlicePlace> SlicePlacesOf(std::span<const Volume> volumes);
// The result's pages, from one for each whole volume. Volumes keep the order and the turns that
// they had. `metadata` has that of each of the input's pages, or is empty for raw pixels.
std::vector<ResultPage> SlicesOf(std::span<const Volume> volumes,
                                 std::span<const ResultPage> results,
                                 std::span<const Metadata> metadata);

// Throws kBadRequest for raw pixels with a depth, where the chain is for images.
void CheckMayHaveDepth(const Chain& chain, const Shape& shape);

// Warns where a step takes the voxels for cubes, and the file says that they are not.
void WarnOfVoxels(const Chain& chain, const PageInfo& volume, Warnings& warnings);

inline ImageView SliceOf(const ImageView& volume, int z) {
  const Shape shape = volume.shape.slice();
  return {volume.data == nullptr ? nullptr : volume.data + z * shape.bytes(), shape, 0,
          volume.space};
}

}  // namespace sluice::codecs
