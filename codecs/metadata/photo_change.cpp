#include "codecs/metadata/photo_change.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codecs/metadata/icc.h"
#include "common/plan/geometry.h"

namespace sluice::codecs {
namespace {

// Takes a stretch along one side from fractions of the input to fractions of the result, and clips
// it. Returns false where its middle is outside.
bool FollowStretch(const LinearMap& map, int before, int after, double& start, double& length) {
  const double first = ToResult(map, start * before) / after;
  const double last = ToResult(map, (start + length) * before) / after;
  const double middle = (first + last) / 2;
  constexpr double kRoundingError = 1e-9;
  if (!std::isfinite(middle) || std::abs(middle - 0.5) > 0.5 + kRoundingError) return false;
  start = std::clamp(std::min(first, last), 0.0, 1.0);
  length = std::clamp(std::max(first, last), 0.0, 1.0) - start;
  return true;
}

PictureArea UprightArea(PictureArea area, int orientation) {
  if (ExchangesSides(orientation)) area = {area.y, area.x, area.height, area.width};
  const int mirrors = (orientation - 1) % 4;
  if (mirrors == 1 || mirrors == 2) area.x = 1 - area.x - area.width;
  if (mirrors >= 2) area.y = 1 - area.y - area.height;
  return area;
}

}  // namespace

Effects EffectsOf(const PageChange& change) {
  const auto when = [](bool holds, Effects effects) { return holds ? effects : 0; };
  return effect::kAlways | when(change.crops(), effect::kCrop) | when(change.pads(), effect::kPad) |
         when(change.turns(), effect::kTurn) | when(change.upright, effect::kUpright) |
         when(change.converted, effect::kConverted) | when(change.scales(), effect::kResize) |
         when(change.changes_colours(), effect::kOtherColours) |
         when(change.changes_channels(), effect::kChannels) |
         when(change.from.type != change.to.type, effect::kType) |
         when(!change.values.keeps_levels(), effect::kLevels) |
         when(!change.values.copied, effect::kFilter) |
         when(change.moves() && change.from.channels == 1, effect::kMosaic);
}

std::string_view CauseOf(Effects effects) {
  constexpr std::pair<Effects, std::string_view> kCauses[] = {
      {effect::kCrop, "the picture was cropped"},
      {effect::kPad, "the picture was padded"},
      {effect::kResize, "the picture was resized"},
      {effect::kTurn, "the picture was turned"},
      {effect::kMosaic, "the pixels have moved"},
      {effect::kOtherColours | effect::kChannels, "the channels changed"},
      {effect::kConverted, "the colours were converted"},
      {effect::kType, "the sample type changed"},
      {effect::kLevels, "the values changed"},
      {effect::kFilter, "the picture was filtered"},
      {effect::kFormat, "the format changed"}};
  for (const auto& [any, cause] : kCauses) {
    if ((effects & any) != 0) return cause;
  }
  return "it belongs to the original file";
}

std::string ColoursCause(const PageChange& change) {
  if (change.source_layout.colours == change.layout.colours) return "the channels changed";
  return std::string("the result is ").append(ColoursName(change.layout.colours));
}

std::optional<PictureArea> PhotoChange::FollowArea(const PictureArea& area) const {
  PictureArea left = area;
  if (!FollowStretch(coordinates.x, from.width, SideAlong(0), left.x, left.width) ||
      !FollowStretch(coordinates.y, from.height, SideAlong(1), left.y, left.height)) {
    return std::nullopt;
  }
  return UprightArea(left, turn);
}

std::optional<std::vector<double>> PhotoChange::FollowSubject(std::vector<double> subject) const {
  if (subject.size() < 2 || subject.size() > 4) return std::nullopt;
  const auto centre =
      FollowArea({(subject[0] + 0.5) / from.width, (subject[1] + 0.5) / from.height});
  if (!centre) return std::nullopt;
  constexpr double kRoundingError = 1e-6;
  subject[0] = std::min(std::floor(centre->x * to.width + kRoundingError), to.width - 1.0);
  subject[1] = std::min(std::floor(centre->y * to.height + kRoundingError), to.height - 1.0);
  for (std::size_t i = 2; i < subject.size(); ++i) {
    const double scale = std::abs((i == 2 ? coordinates.x : coordinates.y).scale);
    subject[i] = std::ceil(subject[i] / scale);
  }
  if (subject.size() == 4 && exchanges_sides()) std::swap(subject[2], subject[3]);
  const auto is_short = [](double number) { return number >= 0 && number <= 0xFFFF; };
  return std::ranges::all_of(subject, is_short) ? std::optional(subject) : std::nullopt;
}

std::array<double, 2> PhotoChange::FocalPlaneFactors(double stated_width,
                                                     double stated_height) const {
  const double across = from.width / stated_width;
  const double down = from.height / stated_height;
  // Other proportions come of a crop or a turn, which leave a pixel its size.
  const bool was_resized = across > 0 && std::abs(across / down - 1) < 0.01;
  return {(was_resized ? across : 1) / std::abs(coordinates.x.scale),
          (was_resized ? down : 1) / std::abs(coordinates.y.scale)};
}

double PhotoChange::CropFactor() const {
  return std::hypot(from.width, from.height) /
         std::hypot(SideAlong(0) * coordinates.x.scale, SideAlong(1) * coordinates.y.scale);
}

}  // namespace sluice::codecs
