#include "codecs/fits/wcs.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numbers>

#include "codecs/fits/sections.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

bool IsWcsMatrix(const KeywordParts& keyword) {
  return keyword.IsAnyOf({"cd#_#", "pc#_#", "ltm#_#"});
}

// Whether a card says what the coordinate along the axis of its first number is.
bool DefinesWcsAxis(const KeywordParts& keyword) {
  return keyword.IsAnyOf({"ctype#", "crval#", "cdelt#", "cunit#", "crota#", "cname#", "crder#",
                          "csyer#", "czphs#", "cperi#", "pv#_#", "ps#_#"});
}

bool CountsWcsAxes(const KeywordParts& keyword) {
  return keyword.pattern.starts_with("wcsaxes") || keyword.pattern == "wcsdim";
}

bool IsSipTerm(const KeywordParts& keyword) {
  return keyword.IsAnyOf({"a_#_#", "ap_#_#", "b_#_#", "bp_#_#"});
}

bool IsSipBound(const KeywordParts& keyword) {
  return keyword.IsAnyOf({"a_order", "ap_order", "b_order", "bp_order", "a_dmax", "b_dmax"});
}

}  // namespace

bool DescribesAxisAfter(int axis, const KeywordParts& keyword) {
  if (IsWcsMatrix(keyword)) return std::ranges::max(keyword.numbers) > axis;
  return (DefinesWcsAxis(keyword) || keyword.IsAnyOf({"crpix#", "ltv#", "wat#_#", "cpdis#", "dp#",
                                                      "cperr#", "cqdis#", "dq#", "cqerr#"})) &&
         keyword.numbers[0] > axis;
}

bool IsWcsCard(std::string_view card) {
  const KeywordParts keyword(card);
  return IsWcsMatrix(keyword) || DefinesWcsAxis(keyword) || IsSipTerm(keyword) ||
         IsSipBound(keyword) || keyword.IsAnyOf({"crpix#", "ltv#", "altrpix"});
}

std::string ExchangedWcsName(std::string_view card) {
  const KeywordParts keyword(card);
  const auto& [pattern, numbers, letter] = keyword;
  const auto other = [](int axis) { return axis == 1 || axis == 2 ? 3 - axis : axis; };
  std::string name = pattern.substr(0, pattern.find('#'));
  if (IsSipTerm(keyword) || IsSipBound(keyword)) name[0] = name[0] == 'a' ? 'b' : 'a';
  if (IsSipTerm(keyword)) {
    name += std::format("{}_{}", numbers[1], numbers[0]);
  } else if (keyword.IsAnyOf({"crpix#", "ltv#"})) {
    name += std::to_string(other(numbers[0]));
  } else if (pattern == "ltm#_#") {
    name += std::format("{}_{}", other(numbers[0]), numbers[1]);
  } else if (IsWcsMatrix(keyword)) {
    name += std::format("{}_{}", numbers[0], other(numbers[1]));
  } else if (!IsSipBound(keyword)) {
    return {};
  }
  return name + letter;
}

WcsFollower::WcsFollower(const FitsCards& cards, const PageChange& change, int depth_axis, int axes)
    : change_(change), systems_{{"", {}}} {
  for (const std::string& card : cards) Note(card);
  if (const std::optional<int> axis = change.PickedAxis()) {
    later_axis_ = 3 + *axis;
    later_map_ = change.MapAlongChannels().value_or(LinearMap{});
    return;
  }
  later_axis_ = depth_axis;
  later_map_ = change.coordinates.z;
  if (change.changes_channels()) last_kept_axis_ = axes;
}

void WcsFollower::Note(const std::string& card) {
  const KeywordParts keyword(card);
  const auto& [pattern, numbers, letter] = keyword;
  System& system = systems_[letter];
  const std::string text = Lower(CardText(card));
  // IRAF's spectra are functions of the physical coordinates.
  physical_ |= keyword.IsAnyOf({"ltv#", "ltm#_#", "wat#_#"});
  if (keyword.IsAnyOf({"crpix#", "crval#", "ctype#", "cdelt#", "cd#_#", "pc#_#"})) {
    system.spans_image |= std::ranges::max(numbers) <= 2;
    for (const int axis : numbers) {
      if (axis > 2) system.later_axes.insert(axis);
    }
  }
  if (pattern == "ctype#") {
    if (text.ends_with("-tab")) system.table_axes.insert(numbers[0]);
    system.distorts_matrix |=
        text.ends_with("-tpv") || text.ends_with("-tnx") || text.ends_with("-zpx");
    const bool latitude = text.starts_with("dec") || text.find("lat") == 1 || text.find("lt-") == 2;
    if (latitude && numbers[0] == 1) system.latitude_axis = 1;
    const bool spectral = text.starts_with("freq") || text.starts_with("felo") ||
                          text.starts_with("velo") || text == "vrad" || text == "vopt";
    if (spectral && letter.empty()) spectral_axis_ = numbers[0];
  }
  system.prior_table |= pattern == "cpdis#" && text == "lookup";
  system.sequent_table |= pattern == "cqdis#" && text == "lookup";
  // SCAMP writes TPV's terms under the name TAN.
  system.distorts_matrix |= pattern == "cqdis#" || (pattern == "pv#_#" && numbers[1] > 4);

  const std::optional<double> value = CardNumber(card);
  if (!value || numbers.empty()) return;
  stated_.try_emplace({pattern, numbers, letter}, *value);
  system.has_pc |= pattern == "pc#_#";
  system.has_rotation |= pattern == "crota#" && *value != 0;
  if (pattern == "cd#_#") system.cd_axes.insert(numbers.begin(), numbers.end());
}

double WcsFollower::Stated(const std::string& pattern, int axis, const std::string& letter,
                           double if_absent) const {
  const auto found = stated_.find({pattern, {axis}, letter});
  return found == stated_.end() ? if_absent : found->second;
}

// A term that the header leaves unsaid: that of the rotation by CROTA, which is mostly none.
double WcsFollower::ImpliedPc(int row, int column, const std::string& letter) const {
  const System& system = systems_.at(letter);
  const double degrees = system.has_pc ? 0 : Stated("crota#", system.latitude_axis, letter, 0);
  const double angle = degrees * std::numbers::pi / 180;
  if (row == column) return std::cos(angle);
  if (degrees == 0) return 0;
  return (row == system.latitude_axis ? 1 : -1) * std::sin(angle) *
         Stated("cdelt#", column, letter, 1) / Stated("cdelt#", row, letter, 1);
}

LinearMap WcsFollower::MapOf(int axis) const {
  if (axis == 1 || axis == 2) return change_.MapAlong(axis - 1);
  return axis == later_axis_ ? later_map_ : LinearMap{};
}

// No CROTA can exchange the axes, so a matrix takes its place.
CardLoss WcsFollower::LossOfRotation(const std::string& card, const System& system) const {
  const double angle = CardNumber(card).value_or(0);
  const bool said = system.has_pc || system.UsesCd() || angle == 0 ||
                    angle == Stated("crota#", system.latitude_axis, KeywordParts(card).system, 0);
  return said ? CardLoss::kReplaced : CardLoss::kUnfit;
}

CardLoss WcsFollower::LossOf(const KeywordParts& keyword, const System& system) const {
  const bool of_spectrum = keyword.IsAnyOf({"altrpix", "altrval"});
  if (last_kept_axis_ && (CountsWcsAxes(keyword) || DescribesAxisAfter(*last_kept_axis_, keyword) ||
                          (of_spectrum && spectral_axis_ > *last_kept_axis_))) {
    return CardLoss::kUnfit;
  }
  if (change_.exchanges_sides() && of_spectrum && spectral_axis_ <= 2) return CardLoss::kUnfit;
  const bool prior = keyword.IsAnyOf({"cpdis#", "dp#", "cperr#", "npolext"});
  const bool sequent = keyword.IsAnyOf({"cqdis#", "dq#", "cqerr#"});
  const bool in_extension =
      (prior && system.prior_table) || (sequent && system.sequent_table) ||
      (DefinesWcsAxis(keyword) && system.table_axes.contains(keyword.numbers[0])) ||
      // Hubble's table of the detector's flaws.
      (keyword.IsAnyOf({"d#im#", "d#imdis#", "d#imerr#", "d#imerr", "d#imext"}) &&
       keyword.numbers[0] == 2) ||
      keyword.pattern == "axiscorr";
  const bool scales = change_.scales() || change_.coordinates.z.scale != 1;
  const bool in_old_pixels =
      (prior && (change_.moves() || change_.moves_slices())) ||
      (sequent && (scales || change_.turns()) && system.cd_axes.empty() && !system.ScalesByPc());
  return LostIf(in_extension || in_old_pixels, CardLoss::kCoordinates);
}

// What becomes of a card's value.
LinearMap WcsFollower::MoveOf(const KeywordParts& keyword, const System& system) const {
  const auto& [pattern, numbers, letter] = keyword;
  const auto scale = [&](int place) { return MapOf(keyword.numbers.at(place)).scale; };
  if (keyword.IsAnyOf({"crpix#", "ltv#"})) return MoveOfFitsPixel(MapOf(numbers[0]));
  if (pattern == "altrpix") return MoveOfFitsPixel(MapOf(spectral_axis_));
  if (pattern == "ltm#_#") return {1 / scale(0)};
  if (pattern == "cdelt#") return {system.ScalesByPc() ? 1 : scale(0)};
  if (pattern == "cd#_#") return {scale(1)};
  if (pattern == "pc#_#") return {system.ScalesByPc() ? scale(1) : scale(1) / scale(0)};
  // SIP's polynomials are in offsets from CRPIX, so a shift leaves them alone.
  const double sip_unit = MapOf(pattern.starts_with('a') ? 1 : 2).scale;
  if (keyword.IsAnyOf({"a_dmax", "b_dmax"})) return {1 / std::abs(sip_unit)};
  if (IsSipTerm(keyword)) {
    return {std::pow(MapOf(1).scale, numbers[0]) * std::pow(MapOf(2).scale, numbers[1]) / sip_unit};
  }
  return {};
}

CardLoss WcsFollower::Follow(std::string& card) const {
  const KeywordParts keyword(card);
  const System& system = systems_.at(keyword.system);
  if (const CardLoss loss = LossOf(keyword, system); loss != CardLoss::kNone) return loss;
  if (change_.exchanges_sides() && keyword.IsAnyOf({"crota", "crota#"}))
    return LossOfRotation(card, system);
  const LinearMap move = MoveOf(keyword, system);
  if (move == LinearMap{}) return CardLoss::kNone;
  const std::optional<double> value = CardNumber(card);
  if (!value || !std::isfinite(move(*value))) return CardLoss::kCoordinates;
  return LostIf(move(*value) != *value && !SetCardValue(card, FitsReal(move(*value))),
                CardLoss::kCoordinates);
}

WcsFollower::Defaults WcsFollower::DefaultsAlong(int axis, const std::string& letter) const {
  const System& system = systems_.at(letter);
  if (axis <= 2 ? !system.spans_image : !system.later_axes.contains(axis)) return {};
  Defaults defaults{{std::format("CRPIX{}{}", axis, letter), 0}};
  if (change_.exchanges_sides() && axis <= 2 && !system.UsesCd()) {
    for (const int column : {1, 2}) {
      defaults.emplace_back(std::format("PC{}_{}{}", axis, column, letter),
                            ImpliedPc(axis, column, letter));
    }
  } else if (system.ScalesByPc()) {
    defaults.emplace_back(std::format("PC{0}_{0}{1}", axis, letter), 1);
  }
  // A CD matrix takes the place of CDELT. Readers give it a step of 1 on an axis that it omits.
  if (!system.UsesCd()) {
    defaults.emplace_back(std::format("CDELT{}{}", axis, letter), 1);
  } else if (!system.cd_axes.contains(axis)) {
    defaults.emplace_back(std::format("CD{0}_{0}{1}", axis, letter), 1);
  }
  return defaults;
}

FitsCards WcsFollower::MovedDefaults() const {
  FitsCards moved;
  const auto imply = [&](const std::string& name, double value) {
    if (!std::isfinite(value)) return;
    const std::string unmoved = FitsCard(name, FitsReal(value));
    const KeywordParts keyword(unmoved);
    if (stated_.contains({keyword.pattern, keyword.numbers, keyword.system})) return;
    std::string card = unmoved;
    const bool renamed = change_.exchanges_sides() && IsWcsMatrix(keyword);
    if (Follow(card) == CardLoss::kNone && (card != unmoved || renamed)) moved.push_back(card);
  };
  for (const int axis : {1, 2, later_axis_}) {
    if (axis == 0) break;
    for (const auto& [letter, system] : systems_) {
      for (const auto& [name, value] : DefaultsAlong(axis, letter)) imply(name, value);
    }
    if (!physical_) continue;
    imply(std::format("LTV{}", axis), 0);
    imply(std::format("LTM{0}_{0}", axis), 1);
    if (change_.exchanges_sides() && axis <= 2) imply(std::format("LTM{}_{}", axis, 3 - axis), 0);
  }
  return moved;
}

}  // namespace sluice::codecs
