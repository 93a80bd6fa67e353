#include "codecs/fits/sections.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "codecs/fits/card.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

std::optional<PixelRange> ParseRange(std::string_view text) {
  const std::vector<std::string_view> ends = Split(text, ':');
  const std::optional<double> first = ParseNumber(ends.front());
  const std::optional<double> last = ParseNumber(ends.back());
  if (ends.size() != 2 || !first || !last) return std::nullopt;
  constexpr double kFarthest = 1e10;
  if (std::abs(*first) > kFarthest || std::abs(*last) > kFarthest) return std::nullopt;
  return PixelRange{*first, *last};
}

// The outer edges of a range's pixels, as positions from the image's corner.
double LowEdge(const PixelRange& range) { return std::min(range.first, range.last) - 1; }
double HighEdge(const PixelRange& range) { return std::max(range.first, range.last); }

std::optional<PixelRange> MoveRange(const PixelRange& range, const LinearMap& map, int side) {
  const auto [start, end] =
      std::minmax({ToResult(map, LowEdge(range)), ToResult(map, HighEdge(range))});
  const double low = std::max(0.0, start);
  const double high = std::min<double>(side, end);
  if (low >= high) return std::nullopt;
  // A range that shrinks to less than a pixel keeps one.
  const double last = std::max(1.0, std::round(high));
  const double first = std::min(last, std::round(low) + 1);
  return range.first <= range.last ? PixelRange{first, last} : PixelRange{last, first};
}

std::optional<PixelRange> CropDetectorRange(const PixelRange& detector, const PixelRange& data,
                                            const LinearMap& map, int side) {
  const double length = HighEdge(data) - LowEdge(data);
  double cut_first = std::max(0.0, map(0) - LowEdge(data));
  double cut_last = std::max(0.0, HighEdge(data) - map(side));
  if (cut_first + cut_last >= length) return std::nullopt;
  if (data.first > data.last) std::swap(cut_first, cut_last);
  // The detector's pixels in one of the image's: more than one where they were binned.
  const double step = std::copysign((HighEdge(detector) - LowEdge(detector)) / length,
                                    detector.last - detector.first);
  return PixelRange{detector.first + std::round(cut_first * step),
                    detector.last - std::round(cut_last * step)};
}

std::optional<Section> Both(const std::optional<PixelRange>& across,
                            const std::optional<PixelRange>& down) {
  return across && down ? std::optional(Section{*across, *down}) : std::nullopt;
}

}  // namespace

std::optional<Section> ParseSection(std::string_view card) {
  const std::string_view text = CardText(card);
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  const auto ranges = Split(text.substr(1, text.size() - 2), ',');
  return ranges.size() == 2 ? Both(ParseRange(ranges[0]), ParseRange(ranges[1])) : std::nullopt;
}

std::string SectionValue(const Section& section) {
  const auto& [across, down] = section;
  return std::format("'[{:.0f}:{:.0f},{:.0f}:{:.0f}]'", across.first, across.last, down.first,
                     down.last);
}

std::optional<Section> MoveSection(const Section& section, const PageChange& change) {
  const auto along = [&](int axis) {
    return MoveRange(section.at(axis), change.MapAlong(axis), change.SideAlong(axis));
  };
  return change.exchanges_sides() ? Both(along(1), along(0)) : Both(along(0), along(1));
}

std::optional<Section> CropDetectorSection(const Section& detector, const Section& data,
                                           const PageChange& change) {
  return Both(CropDetectorRange(detector[0], data[0], change.coordinates.x, change.to.width),
              CropDetectorRange(detector[1], data[1], change.coordinates.y, change.to.height));
}

}  // namespace sluice::codecs
