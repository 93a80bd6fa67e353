#include "codecs/tiff/geotiff.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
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
constexpr std::size_t kRpcTerms = 20;       // Of each polynomial.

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
    rpc[kScales.at(axis)] /= std::abs(map.scale);
    if (map.scale > 0) return;
    for (double& term : RpcFraction(axis).first(kRpcTerms)) term = -term;
  }

  // The terms above the line of f, and then those below it.
  std::span<double> RpcFraction(int axis) {
    constexpr std::size_t kFirstTerm = 12;
    return std::span(rpc).subspan(kFirstTerm + (axis == 0 ? 2 * kRpcTerms : 0), 2 * kRpcTerms);
  }

  void Move(int axis, const LinearMap& map) {
    MoveTiePoints(axis, map);
    MoveMatrix(axis, map);
    MoveRpc(axis, map);
  }

  void ExchangeAxes() {
    if (!scale.empty()) std::swap(scale[0], scale[1]);
    for (std::size_t i = 0; i + 1 < tie_points.size(); i += kTiePointValues) {
      std::swap(tie_points[i], tie_points[i + 1]);
    }
    for (std::size_t row = 0; row < 12 && !matrix.empty(); row += 4) {
      std::swap(matrix[row], matrix[row + 1]);
    }
    if (rpc.empty()) return;
    std::swap(rpc[2], rpc[3]);
    std::swap(rpc[7], rpc[8]);
    std::ranges::swap_ranges(RpcFraction(0), RpcFraction(1));
  }

  // A scale and a tie point can only say that north is up, whatever the sign of the scale to GDAL.
  // Returns whether they have become a matrix.
  bool MakeMatrix() {
    if (scale.empty() || tie_points.empty() || scale[0] == 0 || scale[1] == 0) return false;
    const std::array steps{scale[0], -std::abs(scale[1]), scale.size() > 2 ? scale[2] : 0};
    matrix.assign(16, 0);
    for (std::size_t axis = 0; axis < steps.size(); ++axis) {
      matrix[5 * axis] = steps.at(axis);
      matrix[4 * axis + 3] = tie_points[3 + axis] - tie_points[axis] * steps.at(axis);
    }
    matrix[15] = 1;
    scale.clear();
    tie_points.clear();
    return true;
  }

  // Many readers know no matrix, so one that has north up becomes a scale and a tie point again.
  void MakeScale() {
    if (matrix.empty() || !tie_points.empty() || matrix[0] <= 0 || matrix[5] >= 0) return;
    if (std::ranges::any_of(std::array{1, 2, 4, 6, 8, 9}, [&](int i) { return matrix[i] != 0; }))
      return;
    scale = {matrix[0], -matrix[5], matrix[10]};
    tie_points = {0, 0, 0, matrix[3], matrix[7], matrix[11]};
    matrix.clear();
  }

  void Turn(const PageChange& change, Warnings& warnings) {
    if (MakeMatrix() && matrix[10] != 0 && (matrix[10] != 1 || matrix[11] != 0)) {
      WarnOnce(warnings,
               "the scale of heights is now in the GeoTIFF's transformation: GDAL does not read it "
               "there");
    }
    // Any scale that is left places nothing.
    std::vector<double> sizes = std::exchange(scale, {});
    for (const int axis : {0, 1}) Move(axis, change.MirrorAlong(axis));
    scale = std::move(sizes);
    if (change.exchanges_sides()) ExchangeAxes();
    MakeScale();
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

bool IsMap(const Directory& page) {
  return page.contains(TIFFTAG_GDAL_NODATA) || page.contains(TIFFTAG_GDAL_METADATA) ||
         std::ranges::any_of(page, IsGeoTag);
}

void MoveGeoreferencing(Directory& tags, const PageChange& change, Warnings& warnings) {
  Georeferencing place{.centre = PixelIsPoint(tags) ? 0.5 : 0,
                       .scale = DoublesIn(tags, kPixelScale, 2),
                       .tie_points = DoublesIn(tags, kTiePoints, kTiePointValues),
                       .matrix = DoublesIn(tags, kTransformation, 16),
                       .rpc = DoublesIn(tags, TIFFTAG_RPCCOEFFICIENT, 92)};
  const std::array parts{std::pair(kPixelScale, &place.scale),
                         std::pair(kTiePoints, &place.tie_points),
                         std::pair(kTransformation, &place.matrix),
                         std::pair(std::uint16_t{TIFFTAG_RPCCOEFFICIENT}, &place.rpc)};
  for (const auto& [code, values] : parts) {
    if (tags.erase(code) == 0 || !values->empty()) continue;
    WarnOnce(warnings,
             "part of the georeferencing was dropped: it is malformed, and cannot be moved");
  }
  place.Move(0, change.coordinates.x);
  place.Move(1, change.coordinates.y);
  if (change.turns()) place.Turn(change, warnings);
  for (const auto& [code, values] : parts) {
    if (!values->empty()) tags[code] = Tag::Doubles(*values);
  }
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
