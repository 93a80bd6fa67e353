#include "codecs/tiff/imagej.h"

#include <tiff.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <utility>
#include <vector>

#include "codecs/tiff/hyperstack.h"
#include "common/base/samples.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// Returns the line, with the line break before it.
std::string_view ImageJLine(std::string_view text, std::string_view key) {
  const std::size_t start = text.find(std::format("\n{}=", key));
  if (start == std::string_view::npos) return {};
  return text.substr(start, text.find('\n', start + 1) - start);
}

std::string_view ImageJValue(std::string_view text, std::string_view key) {
  const std::string_view line = ImageJLine(text, key);
  return Trim(line.substr(line.find('=') + 1));
}

// An empty `line` removes the old one.
void ReplaceImageJLine(std::string& text, std::string_view key, const std::string& line) {
  if (const std::string_view old = ImageJLine(text, key); !old.empty()) {
    text.replace(old.data() - text.data(), old.size(), line);
  } else {
    text.insert(text.size() - (text.ends_with('\n') ? 1 : 0), line);
  }
}

void SetImageJNumber(std::string& text, std::string_view key, double value) {
  if (ImageJNumber(text, key) != value)
    ReplaceImageJLine(text, key, std::format("\n{}={:.15g}", key, value));
}

void EraseImageJLines(std::string& text, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) ReplaceImageJLine(text, key, "");
}

void SetImageJChannels(std::string& text, const PageChange& change) {
  const double pages =
      change.all_pages != nullptr ? static_cast<double>(change.all_pages->size()) : 1;
  if (!ImageJCountsSamples(text, change.from.channels, pages)) return;
  SetImageJNumber(text, "channels", change.to.channels);
  if (ImageJNumber(text, "images") > pages)
    SetImageJNumber(text, "images", pages * change.to.channels);
}

// The origin is the pixel at which calibrated coordinates are zero. One that nobody chose is the
// picture's corner, and so does not go round with a turn.
void MoveImageJOrigin(std::string& text, const PageChange& change) {
  const double x = ImageJNumber(text, "xorigin").value_or(0);
  const double y = ImageJNumber(text, "yorigin").value_or(0);
  const bool chosen = ImageJNumber(text, "xorigin") || ImageJNumber(text, "yorigin");
  if (change.turns() && !chosen && !change.reframes()) return;
  // Where y counts upwards, an origin of zero stands for the last row.
  const bool upwards = ImageJValue(text, "inverty") == "true";
  double across = ToResult(change.MapAlong(0), x) + 0.0;
  double down = ToResult(change.MapAlong(1), upwards && y == 0 ? change.from.height - 1 : y) + 0.0;
  if (change.exchanges_sides()) std::swap(across, down);
  if (upwards && down == 0) down = 1e-9;
  if (across != x) SetImageJNumber(text, "xorigin", across);
  if (down != y) SetImageJNumber(text, "yorigin", down);
}

// The unit across serves the other axes too, unless they state their own.
void ExchangeImageJUnits(std::string& text) {
  const std::string across(ImageJValue(text, "unit"));
  const std::string down(ImageJValue(text, "yunit"));
  if (across.empty() || down.empty()) return;
  ReplaceImageJLine(text, "unit", "\nunit=" + down);
  ReplaceImageJLine(text, "yunit", "\nyunit=" + across);
  if (ImageJValue(text, "zunit").empty()) ReplaceImageJLine(text, "zunit", "\nzunit=" + across);
}

void FollowImageJRange(std::string& text, const PageChange& change, Warnings& warnings) {
  const std::optional<double> low = ImageJNumber(text, "min");
  const std::optional<double> high = ImageJNumber(text, "max");
  const std::optional<LinearMap> map = ImageJSampleMap(change);
  if (low && high && map) {
    SetImageJNumber(text, "min", ToResult(*map, *low));
    SetImageJNumber(text, "max", ToResult(*map, *high));
    return;
  }
  EraseImageJLines(text, {"min", "max"});
  if (low && high) WarnOnce(warnings, kImageJRangeWarning);
}

// The functions that `cf` numbers from 0 to 3 are polynomials of degree 1 to 4.
constexpr int kImageJPolynomials = 4;
constexpr int kImageJNoFunction = 20;
constexpr std::array<std::string_view, 5> kImageJCoefficients{"c0", "c1", "c2", "c3", "c4"};

// The coefficients of the input's calibration, from the constant up. Empty where it is another
// kind of function.
std::vector<double> ImageJPolynomial(std::string_view text, SampleType type) {
  if (IsFloat(type)) return {0, 1};  // Floats are in the unit as they stand.
  const double function = ImageJNumber(text, "cf").value_or(kImageJNoFunction);
  if (function < 0 || function >= kImageJPolynomials) return {};
  std::vector<double> coefficients;
  for (int power = 0; power <= function + 1; ++power)
    coefficients.push_back(ImageJNumber(text, kImageJCoefficients.at(power)).value_or(0));
  return coefficients;
}

// The coefficients of p(map(x)), by Horner's rule.
std::vector<double> ComposePolynomial(const std::vector<double>& p, const LinearMap& map) {
  std::vector<double> result(p.size());
  for (std::size_t term = p.size(); term-- > 0;) {
    for (std::size_t i = p.size() - 1; i > 0; --i)
      result[i] = result[i] * map.offset + result[i - 1] * map.scale;
    result[0] = result[0] * map.offset + p[term];
  }
  return result;
}

// The calibration takes a sample to a quantity in `vunit`. It is also how ImageJ stores signed
// samples: as unsigned ones, with c0=-32768.
void FollowImageJCalibration(std::string& text, const PageChange& change, Warnings& warnings) {
  const bool was_float = IsFloat(change.from.type);
  const bool is_float = IsFloat(change.to.type);
  const std::string_view unit = ImageJValue(text, "vunit");
  const bool calibrated =
      was_float ? !unit.empty() && unit != "Gray Value"
                : ImageJNumber(text, "cf").value_or(kImageJNoFunction) != kImageJNoFunction;
  const std::optional<LinearMap> map = ImageJSampleMap(change);
  if (!calibrated || (map == LinearMap{} && was_float == is_float)) return;

  std::vector<double> now = ImageJPolynomial(text, change.from.type);
  now = map ? ComposePolynomial(now, *map) : std::vector<double>();
  EraseImageJLines(text, {"cf", "c0", "c1", "c2", "c3", "c4"});
  if (!is_float && !now.empty()) {
    SetImageJNumber(text, "cf", static_cast<double>(now.size() - 2));
    for (std::size_t i = 0; i < now.size(); ++i)
      SetImageJNumber(text, kImageJCoefficients.at(i), now[i]);
  } else if (now != std::vector{0.0, 1.0}) {
    EraseImageJLines(text, {"vunit", "zeroclip"});
    warnings.push_back(
        std::format("ImageJ's calibration of the values was dropped: {}",
                    map && is_float ? "ImageJ applies none to f32 samples" : "the values changed"));
  }
}

}  // namespace

std::optional<double> ImageJNumber(std::string_view text, std::string_view key) {
  return ParseNumber(ImageJValue(text, key));
}

bool HasImageJUnit(std::string_view text) {
  const std::string_view unit = ImageJValue(text, "unit");
  return !unit.empty() && !unit.starts_with("pixel");
}

bool ImageJCountsSamples(std::string_view text, int samples, double pages) {
  const auto count = [&](std::string_view key) { return ImageJNumber(text, key).value_or(1); };
  return samples > 1 && count("channels") == samples && count("slices") * count("frames") == pages;
}

ImageJStack ImageJStackOf(std::string_view text, int samples, std::size_t pages) {
  const auto share = [&](std::string_view key, std::size_t whole) -> std::size_t {
    const double count = ImageJNumber(text, key).value_or(1);
    const bool fits = count >= 1 && count <= static_cast<double>(whole) &&
                      whole % static_cast<std::size_t>(count) == 0;
    return fits ? static_cast<std::size_t>(count) : 1;
  };
  const std::size_t channels =
      ImageJCountsSamples(text, samples, static_cast<double>(pages)) ? 1 : share("channels", pages);
  const std::size_t frames = share("frames", pages / channels);
  return {channels, pages / channels / frames, frames};
}

std::array<double, 3> ImageJVoxel(std::string_view text, const Directory& first) {
  const std::string_view unit = ImageJValue(text, "unit");
  const auto in_unit = [&](std::string_view key, double length) {
    const std::string_view own = ImageJValue(text, key);
    if (!own.empty() && own != unit) length *= MicrometresIn(own) / MicrometresIn(unit);
    return std::isfinite(length) ? std::abs(length) : 0;
  };
  return {in_unit("unit", 1 / NumberIn(first, TIFFTAG_XRESOLUTION, 1)),
          in_unit("yunit", 1 / NumberIn(first, TIFFTAG_YRESOLUTION, 1)),
          in_unit("zunit", ImageJNumber(text, "spacing").value_or(0))};
}

std::optional<ImageJStack> FollowImageJDepth(std::string& text, const PageChange& change) {
  if (change.all_pages == nullptr) return std::nullopt;
  const std::vector<PageChange>& pages = *change.all_pages;
  const std::size_t from = change.depth.from;
  const std::size_t to = change.depth.to;
  const std::size_t before = pages.size() / to * from;
  const ImageJStack stack = ImageJStackOf(text, change.from.channels, before);
  if (stack.slices != from) return std::nullopt;
  for (std::size_t i = 0; i < pages.size(); ++i) {
    if (std::cmp_not_equal(pages[i].place.value_or(SlicePlace{}).slice, i / stack.channels % to))
      return std::nullopt;
  }
  const auto count = [&](std::string_view key, std::size_t number) {
    number > 1 ? SetImageJNumber(text, key, static_cast<double>(number))
               : EraseImageJLines(text, {key});
  };
  const bool counts_samples =
      ImageJCountsSamples(text, change.from.channels, static_cast<double>(before));
  const bool samples_are_images =
      counts_samples && ImageJNumber(text, "images") > static_cast<double>(before);
  count("images", pages.size() * (samples_are_images ? change.from.channels : 1));
  if (!counts_samples) count("channels", stack.channels);
  count("slices", to);
  count("frames", stack.frames);

  const LinearMap& z = change.coordinates.z;
  if (change.depth.projected) {
    EraseImageJLines(text, {"spacing", "zorigin"});
    return stack;
  }
  // Without a spacing, ImageJ takes a slice to measure one unit.
  if (const auto spacing = ImageJNumber(text, "spacing");
      z.scale != 1 && (spacing || HasImageJUnit(text)))
    SetImageJNumber(text, "spacing", spacing.value_or(1) * z.scale);
  const double origin = ImageJNumber(text, "zorigin").value_or(0);
  if (ToResult(z, origin) != origin) SetImageJNumber(text, "zorigin", ToResult(z, origin) + 0.0);
  return stack;
}

std::optional<LinearMap> ImageJSampleMap(const PageChange& change) {
  if (!change.values.keeps_levels()) return std::nullopt;
  // ImageJ adds this to signed samples as it reads them.
  const auto bias = [](SampleType type) { return type == SampleType::kI16 ? 32768.0 : 0.0; };
  const double scale = 1 / change.values.range_gain;
  return LinearMap{scale, bias(change.from.type) - bias(change.to.type) * scale};
}

void FollowImageJ(std::string& text, const PageChange& change, Warnings& warnings) {
  if (change.moves()) MoveImageJOrigin(text, change);
  if (change.exchanges_sides()) ExchangeImageJUnits(text);
  FollowImageJRange(text, change, warnings);
  FollowImageJCalibration(text, change, warnings);
  if (change.from.channels != change.to.channels) SetImageJChannels(text, change);
  if (change.to.channels != 1 || change.to.type != SampleType::kU8)
    EraseImageJLines(text, {"8bitcolor"});
}

}  // namespace sluice::codecs
