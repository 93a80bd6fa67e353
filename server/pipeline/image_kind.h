#pragma once

#include <optional>

#include "codecs/codecs.h"
#include "server/pipeline/recipe_check.h"

// How a recipe has a file read, and what kind of image each page then is to its chain.
namespace sluice::server {

// They borrow the recipe, and check no count of pages.
codecs::ProbeOptions ProbeOptionsFor(const CheckedRecipe& recipe);

// The no-data value that the user gave, unless that only repeats the file's own.
std::optional<float> OtherNodata(const codecs::PageInfo& page, const Options& options);

// Throws kFormatCannotHold.
ImageKind KindOf(const codecs::PageInfo& page, const FormatInfo& input, Format output,
                 const Chain& chain);

}  // namespace sluice::server
