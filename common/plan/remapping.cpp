#include "common/plan/remapping.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <span>
#include <tuple>

#include "common/base/fields.h"
#include "common/base/samples.h"
#include "common/plan/any_sample.h"
#include "common/plan/border.h"
#include "sluice/status.h"

namespace sluice {
namespace {

std::vector<int> InOrder(int count, bool reversed) {
  std::vector<int> places(count);
  std::iota(places.begin(), places.end(), 0);
  if (reversed) std::ranges::reverse(places);
  return places;
}

// Pillow adds the step up, and the rounding of that sum decides the ties.
std::vector<int> NearestPlaces(int from, int to, bool reversed) {
  const double step = static_cast<double>(from) / to;
  std::vector<int> places(to);
  double centre = step / 2;
  for (int i = 0; i < to; ++i, centre += step) {
    const int place = std::min(static_cast<int>(centre), from - 1);
    places[reversed ? to - 1 - i : i] = reversed ? from - 1 - place : place;
  }
  return places;
}

}  // namespace

PixelSources Turning::SourcesIn(const Shape& input) const {
  PixelSources sources{InOrder(input.width, StartsAtRight(turn)),
                       InOrder(input.height, StartsAtBottom(turn)), ExchangesSides(turn)};
  if (sources.exchanges_sides) sources.across.swap(sources.down);
  return sources;
}

Geometry Turning::OutputGeometry(const Shape& input) const {
  const Shape output = Displayed(input, turn);
  return {output.width, output.height, {}, turn, upright};
}

Rect Turning::InputRect(const Shape& input, const Rect& output) const {
  return StoredRect(output, turn, input);
}

Rect Padding::Canvas(const Shape& input) const {
  const Shape shown = Displayed(input, orientation);
  if (shown.width > width || shown.height > height) {
    throw Error(Reason::kBadStep,
                std::format("an image of {}x{} does not fit on a canvas of {}x{}; resize it first, "
                            "or use resize with fit=contain",
                            shown.width, shown.height, width, height),
                fields::kSteps);
  }
  return StoredRect({-Centred(width - shown.width), -Centred(height - shown.height), width, height},
                    orientation, input);
}

PixelSources Padding::SourcesIn(const Shape& input) const {
  const Rect canvas = Canvas(input);
  PixelSources sources{InOrder(canvas.width, false), InOrder(canvas.height, false)};
  for (int& x : sources.across) x = BorderIndex(canvas.x + x, input.width, border);
  for (int& y : sources.down) y = BorderIndex(canvas.y + y, input.height, border);
  sources.fill.resize(PixelBytes(input));
  for (int c = 0; c < input.channels; ++c)
    WriteAnySample(sources.fill.data(), input.type, c, value[c]);
  return sources;
}

Geometry Padding::OutputGeometry(const Shape& input) const {
  const Rect canvas = Canvas(input);
  return {canvas.width, canvas.height, {.x = {1, 1.0 * canvas.x}, .y = {1, 1.0 * canvas.y}}};
}

// A part that lies outside the image still names a pixel of it, as no rectangle is empty.
Rect Padding::InputRect(const Shape& input, const Rect& output) const {
  const Rect canvas = Canvas(input);
  Rect read = output;
  for (const Axis axis : {Axis::kX, Axis::kY}) {
    const int size = WholeImage(input).Along(axis).count;
    const int first = output.Along(axis).first + canvas.Along(axis).first;
    const int last = first + output.Along(axis).count - 1;
    const int from = std::clamp(first, 0, size - 1);
    const int to = std::clamp(last, 0, size - 1);
    const bool near = (from == first && to == last) || border == Border::kConstant ||
                      border == Border::kReplicate;
    read = read.With(axis, near ? Interval{from, to - from + 1} : Interval{0, size});
  }
  return read;
}

bool Padding::operator==(const Padding& other) const {
  const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  return std::tie(width, height, orientation, border) ==
             std::tie(other.width, other.height, other.orientation, other.border) &&
         std::ranges::equal(value, other.value, same);
}

PixelSources Nearest::SourcesIn(const Shape& input) const {
  const Shape output = sizing.Apply(input);
  return {NearestPlaces(input.width, output.width, StartsAtRight(orientation)),
          NearestPlaces(input.height, output.height, StartsAtBottom(orientation))};
}

Geometry Nearest::OutputGeometry(const Shape& input) const {
  const Shape output = sizing.Apply(input);
  return {output.width,
          output.height,
          {.x = {1.0 * input.width / output.width}, .y = {1.0 * input.height / output.height}}};
}

// With room for the rounding of NearestPlaces, which grows with the length.
Rect Nearest::InputRect(const Shape& input, const Rect& output) const {
  const Shape whole = sizing.Apply(input);
  Rect read = output;
  for (const Axis axis : {Axis::kX, Axis::kY}) {
    const double from = WholeImage(input).Along(axis).count;
    const double to = WholeImage(whole).Along(axis).count;
    const double room = 1 + from * to * 0x1p-52;
    const auto place = [&](double centre, double aside) {
      return static_cast<int>(std::clamp(centre * from / to + aside, 0.0, from - 1));
    };
    const int first = place(output.Along(axis).first + 0.5, -room);
    read = read.With(axis, {first, place(output.Along(axis).end() - 0.5, room) - first + 1});
  }
  return read;
}

PixelSources Gathering::SourcesIn(const Shape& input) const {
  PixelSources all = sources;
  if (all.across.empty()) all.across = InOrder(input.width, false);
  return all;
}

Geometry Gathering::OutputGeometry(const Shape& input) const {
  return {sources.across.empty() ? input.width : static_cast<int>(sources.across.size()),
          static_cast<int>(sources.down.size())};
}

Rect Gathering::InputRect(const Shape& /*input*/, const Rect& output) const {
  const auto hull = [](std::span<const int> places, Interval written) {
    if (places.empty()) return written;
    places = places.subspan(written.first, written.count);
    const int last = std::max(0, std::ranges::max(places));
    int first = last;
    for (const int place : places) first = place == kOutside ? first : std::min(first, place);
    return Interval{first, last - first + 1};
  };
  Interval across = hull(sources.across, output.Along(Axis::kX));
  Interval down = hull(sources.down, output.Along(Axis::kY));
  if (sources.exchanges_sides) std::swap(across, down);
  return output.With(Axis::kX, across).With(Axis::kY, down);
}

}  // namespace sluice
