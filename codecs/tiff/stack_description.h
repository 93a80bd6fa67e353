#pragma once

#include <span>
#include <string>
#include <vector>

#include "codecs/codecs.h"

// Describes volumes that come from another format, so that programs open them as stacks.
namespace sluice::codecs {

// For each page. Most are empty, and all are where the pages are a TIFF's or are no slices.
std::vector<std::string> DescribeNewStack(std::span<const Page> pages);

// Whether the result has ImageJ's description, or is a volume that may get one.
bool IsForImageJ(std::span<const Page> pages);

}  // namespace sluice::codecs
