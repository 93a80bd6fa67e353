#pragma once

#include <optional>

#include "codecs/codecs.h"
#include "common/filters/chain.h"
#include "sluice/report.h"

// From a plan to what an encoder and a report take, for whole images and for those in blocks.
namespace sluice::codecs {

// It borrows the chain's steps.
EncodeOptions EncodeOptionsFor(const FormatInfo& input, const Encoding& asked, const Chain& chain);

// Of what the options and the result's format do to a file whose first page this is.
void WarnOfResult(const PageInfo& first, const Options& options, Format format, Warnings& warnings);

// The no-data value of a decoded page in all its digits: the given one, or else the file's.
std::optional<double> ExactNodataOf(const Options& options, const Plan& plan,
                                    const Metadata& metadata);

// `pixels` is the result of the plan for an input of this shape.
ResultPage ResultPageOf(const Options& options, const Plan& plan, const Shape& input,
                        const Metadata& metadata, const ImageView& pixels);

Placement PlacementOf(const PageChange& change);

}  // namespace sluice::codecs
