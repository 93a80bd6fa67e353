#pragma once

#include <cstddef>
#include <optional>

#include "common/formats/format_info.h"
#include "common/plan/channel_layout.h"
#include "sluice/image.h"

// Whether a format can hold a result, by the table of formats alone. Each check throws
// kFormatCannotHold, and suggests the settings that would do.
namespace sluice {

// The sample type of a result in `format`: `asked` if given, else the input's. Where the format
// lacks that, u16 becomes u8 and f16 becomes f32. It may still be unable to hold it.
SampleType StoredType(Format format, SampleType input, std::optional<SampleType> asked);

bool HoldsType(const OutputInfo& output, SampleType type);

// These three need no image, so they can refuse a request before any work.
void CheckFormatHoldsType(Format format, SampleType type);
void CheckFormatHoldsPages(Format format, std::size_t pages, bool frames = false);
// For so many volumes, of so many slices in all.
void CheckFormatHoldsVolumes(Format format, std::size_t volumes, std::size_t slices);

// Checks the type, channels and size of one page of a result. Alpha counts as held where the
// encoder can lay the picture over white, and three channels are shown as RGB unless the layout has
// `known_extras`.
void CheckFormatHolds(Format format, const Shape& result, const ChannelLayout& layout);

}  // namespace sluice
