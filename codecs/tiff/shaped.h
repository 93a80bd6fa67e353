#pragma once

#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"

// tifffile's description, which gives the shape of the array that the pages form. It is such as
// {"shape": [5, 480, 640, 3], "axes": "ZYXS"}, or in old files shape=(5,480,640,3).
namespace sluice::codecs {

// Makes it true of the result, or warns and empties it. `planar` says that the page stores each
// channel apart.
void FollowShaped(std::string& text, const PageChange& change, bool planar, Warnings& warnings);

// Whether it says nothing that the pixels do not.
bool IsOnlyShape(std::string_view text);

}  // namespace sluice::codecs
