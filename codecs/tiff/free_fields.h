#pragma once

#include <string_view>

#include "codecs/metadata/page_change.h"

// Fields that users and vendors name for themselves, in tifffile's JSON, OME's annotations and
// GDAL's items. No specification says how they follow a change, so a stale one is dropped.
namespace sluice::codecs {

// Whether `text` holds this whole number, and not only as part of another.
bool MentionsNumber(std::string_view text, int number);

// Whether the field has a usual name for a size, a place or a range of values that has changed.
bool IsStaleField(std::string_view name, std::string_view value, const PageChange& change);

// Whether a flat input has the same numbers in the result.
bool KeepsNumbers(const ValueChange& values);

}  // namespace sluice::codecs
