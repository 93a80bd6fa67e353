#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"

// ImageJ's description, which is lines of KEY=VALUE: a hyperstack's axes, and the calibration of
// its coordinates and values.
namespace sluice::codecs {

constexpr const char* kImageJRangeWarning =
    "ImageJ's display range was dropped: the values changed";

std::optional<double> ImageJNumber(std::string_view text, std::string_view key);
// Whether it gives lengths a unit, so that a pixel has a size even without a resolution.
bool HasImageJUnit(std::string_view text);
// Whether its channels are the `samples` of a pixel, as Bio-Formats has it. ImageJ's are pages.
bool ImageJCountsSamples(std::string_view text, int samples, double pages);

// Takes a sample of the result to the sample of the input that stands for the same quantity, both
// as ImageJ holds them. Nothing where the filters changed what the samples stand for.
std::optional<LinearMap> ImageJSampleMap(const PageChange& change);

// Makes the description true of the result.
void FollowImageJ(std::string& text, const PageChange& change, Warnings& warnings);

}  // namespace sluice::codecs
