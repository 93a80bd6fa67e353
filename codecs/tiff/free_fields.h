#pragma once

#include <string_view>

#include "codecs/metadata/page_change.h"

// Fields that users and vendors name for themselves, in tifffile's JSON, OME's annotations and
// GDAL's items. No specification says how they follow a change, so a stale one is dropped.
namespace sluice::codecs {

// Whether `text` holds this whole number, and not only as part of another.
bool MentionsNumber(std::string_view text, int number);

// Whether the field has a usual name for a size, a place, a range of values or a list of
// channels that has changed. A field `of_one_channel` is no such list.
bool IsStaleField(std::string_view name, std::string_view value, const PageChange& change,
                  bool of_one_channel = false);

// Whether a flat input has the same numbers in the result.
bool KeepsNumbers(const ValueChange& values);

}  // namespace sluice::codecs
