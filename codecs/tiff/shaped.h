#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"
#include "codecs/metadata/tags.h"
#include "codecs/support/warnings.h"
#include "codecs/tiff/hyperstack.h"

// tifffile's description, which gives the shape of the array that the pages form. It is such as
// {"shape": [5, 480, 640, 3], "axes": "ZYXS"}, or in old files shape=(5,480,640,3).
namespace sluice::codecs {

// Makes it true of the result, or warns and empties it. `planar` says that the page stores each
// channel apart.
void FollowShaped(std::string& text, const PageChange& change, bool planar, Warnings& warnings);

// The description for an overview of a page of this shape. Empty where there is none.
std::string ShapedOverview(std::string_view text, const Shape& page, const Shape& overview,
                           bool planar);

struct ShapedStack {
  std::size_t pages = 1;
  StackAxis channels;
  StackAxis depth;
  std::array<double, 3> voxel{};
};

// The array that begins with this page. Nothing unless it is described, and has at most
// `most_pages`.
std::optional<ShapedStack> ShapedStackOf(const Directory& first, std::size_t most_pages);

// Whether its array is one page, so that each page of a stack has such a description.
bool IsShapedPicture(std::string_view text, const Shape& page, bool planar);

// Whether it says nothing that the pixels do not.
bool IsOnlyShape(std::string_view text);

}  // namespace sluice::codecs
