#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "codecs/metadata/page_change.h"
#include "codecs/metadata/tags.h"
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

// How many pages lie along each axis. Channels change fastest, and frames slowest.
struct ImageJStack {
  std::size_t channels = 1;
  std::size_t slices = 1;
  std::size_t frames = 1;
};

// For that many `pages` of that many `samples`. Counts that do not fit them give way to the slices.
ImageJStack ImageJStackOf(std::string_view text, int samples, std::size_t pages);
// As in PageInfo, by the description and the resolution of the `first` page.
std::array<double, 3> ImageJVoxel(std::string_view text, const Directory& first);

// For a first page whose volume's depth changed: makes the description count the result's slices.
// Gives the input's stack, or nothing where no such description fits the result.
std::optional<ImageJStack> FollowImageJDepth(std::string& text, const PageChange& change);

// Takes a sample of the result to the sample of the input that stands for the same quantity, both
// as ImageJ holds them. Nothing where the filters changed what the samples stand for.
std::optional<LinearMap> ImageJSampleMap(const PageChange& change);

// Makes the description true of the result.
void FollowImageJ(std::string& text, const PageChange& change, Warnings& warnings);

}  // namespace sluice::codecs
