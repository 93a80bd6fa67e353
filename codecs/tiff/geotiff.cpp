#include "codecs/tiff/geotiff.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "codecs/tiff/free_fields.h"

namespace sluice::codecs {
namespace {

constexpr std::uint16_t kPixelScale = 33550;
constexpr std::uint16_t kTiePoints = 33922;
constexpr std::uint16_t kTransformation = 34264;
constexpr std::uint16_t kGeoKeys = 34735;
constexpr std::uint16_t kGeoDoubles = 34736;
constexpr std::uint16_t kGeoText = 34737;

constexpr auto kGeoTags =
    std::to_array<std::uint16_t>({kPixelScale, kTiePoints, kTransformation, kGeoKeys, kGeoDoubles,
                                  kGeoText, TIFFTAG_RPCCOEFFICIENT});

constexpr std::size_t kTiePointValues = 6;  // A raster position I, J, K, and its place X, Y, Z.

// Whether raster coordinates name the centres of pixels, not their corners.
bool PixelIsPoint(const Directory& tags) {
  constexpr double kRasterTypeKey = 1025;
  if (!tags.contains(kGeoKeys)) return false;
  const Tag& keys = tags.at(kGeoKeys);
  for (std::size_t i = 4; i < keys.count(); i += 4) {
    if (keys.Number(i) == kRasterTypeKey) return keys.Number(i + 3) == 2;
  }
  return false;
}

// The values of a tag of at least `least` doubles. Empty for any other.
std::vector<double> DoublesIn(const Directory& tags, std::uint16_t code, std::size_t least) {
  const auto found = tags.find(code);
  if (found == tags.end() || found->second.type != TIFF_DOUBLE || found->second.count() < least)
    return {};
  return found->second.Numbers();
}

// The tags' values, which follow a change one axis at a time: 0 is across, and 1 is down.
struct Georeferencing {
  double centre;  // Where raster position 0 lies, in pixels from the picture's edge.
  std::vector<double> scale;
  std::vector<double> tie_points;
  std::vector<double> matrix;
  std::vector<double> rpc;

  void MoveTiePoints(int axis, LinearMap map) {
    // Some readers take a lone tie point to be the first pixel's, so a crop moves it on the ground.
    // They disagree on what a negative scale means, so with one the point keeps its place.
    if (!scale.empty() && tie_points.size() == kTiePointValues && scale[axis] > 0) {
      tie_points[3 + axis] += map.offset * scale[axis] * (axis == 0 ? 1 : -1);
      map.offset = 0;
    }
    for (std::size_t i = axis; i < tie_points.size(); i += kTiePointValues) {
      tie_points[i] = ToResult(map, tie_points[i] + centre) - centre;
    }
    if (!scale.empty()) scale[axis] *= map.scale;
  }

  // The matrix has four rows of four, and takes a raster position to its place.
  void MoveMatrix(int axis, const LinearMap& map) {
    if (matrix.empty()) return;
    for (const int row : {0, 4, 8}) {
      matrix[row + 3] += matrix[row + axis] * (map(centre) - centre);
      matrix[row + axis] *= map.scale;
    }
  }

  // The model gives the line and the sample as OFFSET + SCALE * f(place), with 0 at the centre of
  // the first pixel.
  void MoveRpc(int axis, const LinearMap& map) {
    if (rpc.empty()) return;
    constexpr std::array kOffsets{3, 2};  // SAMP_OFF and LINE_OFF.
    constexpr std::array kScales{8, 7};
    rpc[kOffsets.at(axis)] = ToResult(map, rpc[kOffsets.at(axis)] + 0.5) - 0.5;
    rpc[kScales.at(axis)] /= map.scale;
  }
};

// Removes the keys that give heights their datum and unit. Returns whether there were any.
bool EraseVerticalKeys(Directory& tags) {
  constexpr std::size_t kKeyValues = 4;  // The header has as many, and its last counts the keys.
  constexpr std::uint64_t kFirstVerticalKey = 4096;
  constexpr std::uint64_t kLastVerticalKey = 4099;
  if (!tags.contains(kGeoKeys) || tags.at(kGeoKeys).type != TIFF_SHORT) return false;
  Tag& keys = tags.at(kGeoKeys);
  const std::vector<double> numbers = keys.Numbers();
  std::vector<std::uint64_t> kept;
  for (std::size_t i = 0; i + kKeyValues <= numbers.size(); i += kKeyValues) {
    if (i > 0 && numbers[i] >= kFirstVerticalKey && numbers[i] <= kLastVerticalKey) continue;
    for (std::size_t j = i; j < i + kKeyValues; ++j)
      kept.push_back(static_cast<std::uint64_t>(numbers[j]));
  }
  const std::size_t erased = numbers.size() / kKeyValues - kept.size() / kKeyValues;
  if (erased == 0) return false;
  kept[kKeyValues - 1] -= erased;
  keys = Tag::Integers(TIFF_SHORT, kept);
  return true;
}

}  // namespace

bool IsGeoTag(const Directory::value_type& entry) {
  return std::ranges::count(kGeoTags, entry.first) > 0;
}

void MoveGeoreferencing(Directory& tags, const PageChange& change, Warnings& warnings) {
  Georeferencing place{.centre = PixelIsPoint(tags) ? 0.5 : 0,
                       .scale = DoublesIn(tags, kPixelScale, 2),
                       .tie_points = DoublesIn(tags, kTiePoints, kTiePointValues),
                       .matrix = DoublesIn(tags, kTransformation, 16),
                       .rpc = DoublesIn(tags, TIFFTAG_RPCCOEFFICIENT, 92)};
  for (const int axis : {0, 1}) {
    const LinearMap& map = axis == 0 ? change.coordinates.x : change.coordinates.y;
    place.MoveTiePoints(axis, map);
    place.MoveMatrix(axis, map);
    place.MoveRpc(axis, map);
  }
  const auto store = [&](std::uint16_t code, const std::vector<double>& values) {
    if (!values.empty()) {
      tags[code] = Tag::Doubles(values);
    } else if (tags.erase(code) > 0) {
      WarnOnce(warnings,
               "part of the georeferencing was dropped: it is malformed, and cannot be moved");
    }
  };
  store(kPixelScale, place.scale);
  store(kTiePoints, place.tie_points);
  store(kTransformation, place.matrix);
  store(TIFFTAG_RPCCOEFFICIENT, place.rpc);
}

// A height is (sample - K) * scale + Z, with the tie point's K and Z, or comes of the matrix's
// third row. Without a scale, the samples are no heights.
void FollowGeoHeights(Directory& tags, const ValueChange& values, Warnings& warnings) {
  std::vector<double> scale = DoublesIn(tags, kPixelScale, 3);
  std::vector<double> matrix = DoublesIn(tags, kTransformation, 16);
  std::vector<double> tie_points = DoublesIn(tags, kTiePoints, kTiePointValues);
  if (scale.empty() && matrix.empty()) return;
  double& vertical = scale.empty() ? matrix[10] : scale[2];
  if (vertical == 0 || KeepsNumbers(values)) return;
  const bool tied = !scale.empty() && !tie_points.empty();
  if (values.keeps_levels()) {
    vertical /= values.range_gain;
    if (tied) tie_points[2] *= values.range_gain;
  } else {
    // Many programs write a scale of 1 for any picture.
    if (!EraseVerticalKeys(tags) && vertical == 1) return;
    vertical = 0;
    if (tied) tie_points[2] = tie_points[5] = 0;
    warnings.emplace_back(
        "the GeoTIFF's scale and datum of heights were dropped: the values changed");
  }
  tags[scale.empty() ? kTransformation : kPixelScale] =
      Tag::Doubles(scale.empty() ? matrix : scale);
  if (tied) tags[kTiePoints] = Tag::Doubles(tie_points);
}

}  // namespace sluice::codecs
