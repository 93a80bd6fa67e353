#pragma once

#include "codecs/codecs.h"
#include "common/filters/chain.h"

namespace sluice::codecs {

// ProbeOptions::keep_indices for a chain: whether it filters a page's stored numbers, rather than
// the colours that they stand for.
bool FiltersIndices(const Chain& chain, std::optional<Format> format, PaletteKind kind,
                    bool one_byte);

}  // namespace sluice::codecs
