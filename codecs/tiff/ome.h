#pragma once

#include <span>
#include <string>
#include <vector>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"

// The OME-XML by which microscopes describe the images in a TIFF.
namespace sluice::codecs {

// What became of one of the input's directories, which OME calls IFDs.
struct DirectoryFate {
  const PageChange* change = nullptr;  // Null where it is no page, and so is not in the result.
  int place = 0;                       // Among the result's directories.
};

// Makes the XML describe the result and no other file, or warns and empties it. At least one of the
// `directories` is a page. Where the depth of a volume changed, they are the result's pages, and
// `resliced` is the input's TiffTags::is_page. Otherwise that is null.
void FollowOme(std::string& xml, std::span<const DirectoryFate> directories,
               const std::vector<bool>* resliced, Warnings& warnings);

}  // namespace sluice::codecs
