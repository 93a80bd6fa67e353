#pragma once

#include <memory>
#include <optional>

#include "codecs/codecs.h"
#include "common/filters/chain.h"

// How a chain has a file read, and what kind of image each page then is to it.
namespace sluice::codecs {

// For a result of that format, or else of the input's. They borrow the chain, and check no count of
// pages.
ProbeOptions ProbeOptionsFor(const Chain& chain, std::optional<Format> format);

// The no-data value that the user gave, unless that only repeats the file's own.
std::optional<float> OtherNodata(const PageInfo& page, const Options& options);

// Throws kFormatCannotHold, or as Chain::PlanFor does.
std::shared_ptr<const Plan> PlanForPage(const PageInfo& page, const FormatInfo& input,
                                        Format output, const Chain& chain);

}  // namespace sluice::codecs
