#pragma once

#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"

// IPTC's records (IIM): the captions, keywords and credits that news agencies use. A damaged block
// is read as far as it is sound.
namespace sluice::codecs {

std::string IptcWithoutPlace(std::string_view iptc);
// Without the preview, and the fields that describe the pixels, where those have changed.
std::string FollowIptc(std::string_view iptc, const PageChange& change);

// A JPEG holds them among Photoshop's resources. The others describe the original's pixels or an
// editor's state, and are left. This warns of those that a user would miss.
std::string IptcInResources(std::string_view resources, Warnings& warnings);
std::string ResourcesOfIptc(std::string_view iptc);

}  // namespace sluice::codecs
