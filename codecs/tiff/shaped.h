#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"
#include "codecs/tiff/hyperstack.h"

// tifffile's description, which gives the shape of the array that the pages form. It is such as
// {"shape": [5, 480, 640, 3], "axes": "ZYXS"}, or in old files shape=(5,480,640,3).
namespace sluice::codecs {

// Makes it true of the result, or warns and empties it. `planar` says that the page stores each
// channel apart.
void FollowShaped(std::string& text, const PageChange& change, bool planar, Warnings& warnings);

// For the first of a file's `pages` on. Empty where they do not lie along an axis C.
std::vector<StackChannel> ShapedChannels(std::string_view text, std::span<const PageInfo> pages);

// Whether it says nothing that the pixels do not.
bool IsOnlyShape(std::string_view text);

}  // namespace sluice::codecs
