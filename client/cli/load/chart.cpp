#include "client/cli/load/chart.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <utility>

#include "common/base/text.h"

namespace sluice::cli {
namespace {

constexpr double kWidth = 900;
constexpr double kHeight = 320;
constexpr double kLeft = 70;
constexpr double kRight = kWidth - 30;
constexpr double kTop = 20;
constexpr double kBottom = kHeight - 48;

// The nearest of 1, 2, 5, 10... that is not below `value`.
double RoundUp(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= value) return factor * decade;
  }
  return 10 * decade;
}

std::string Text(double x, double y, std::string_view anchor, std::string_view text) {
  return std::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     Escaped(text));
}

}  // namespace

std::string Escaped(std::string_view text) {
  std::string html;
  for (const char letter : Printable(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += std::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

Axis Axis::Linear(std::string title, double most) {
  const double step = RoundUp(most > 0 ? most / 6 : 1);
  Axis axis{std::move(title), {0}};
  while (axis.ticks.back() <= most) axis.ticks.push_back(step * axis.ticks.size());
  return axis;
}

Axis Axis::Logarithmic(std::string title, double least, double most) {
  Axis axis{std::move(title), {RoundUp(least / 2.6)}, true};
  while (axis.ticks.back() <= most * 1.05) axis.ticks.push_back(RoundUp(axis.ticks.back() * 1.5));
  return axis;
}

double Axis::Place(double value) const {
  return logarithmic ? std::log(value / ticks.front()) / std::log(ticks.back() / ticks.front())
                     : value / ticks.back();
}

Chart::Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {
  for (const double tick : x_.ticks) {
    shapes_ += std::format(R"(<path class="grid" d="M{:.1f} {}V{}"/>)", X(tick), kTop, kBottom);
    shapes_ += Text(X(tick), kBottom + 18, "middle", std::format("{:g}", tick));
  }
  for (const double tick : y_.ticks) {
    shapes_ += std::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, Y(tick), kRight);
    shapes_ += Text(kLeft - 8, Y(tick) + 4, "end", std::format("{:g}", tick));
  }
  shapes_ += Text((kLeft + kRight) / 2, kHeight - 8, "middle", x_.title);
  shapes_ += std::format(R"svg(<g transform="rotate(-90)">{}</g>)svg",
                         Text(-(kTop + kBottom) / 2, 14, "middle", y_.title));
}

void Chart::AddLine(const std::vector<Point>& points, std::string_view css_class) {
  std::string corners;
  std::string dots;
  for (const auto& [x, y, note] : points) {
    corners += std::format("{:.1f},{:.1f} ", X(x), Y(y));
    dots += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4"><title>{}</title></circle>)", X(x),
                        Y(y), Escaped(note));
  }
  shapes_ +=
      std::format(R"(<g class="{}"><polyline points="{}"/>{}</g>)", css_class, corners, dots);
}

void Chart::AddBar(double left, double right, double height, std::string_view note) {
  const double top = std::min(Y(height), kBottom - 2);  // The tail's few images must show.
  shapes_ += std::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}</title></rect>)",
      X(left), top, X(right) - X(left) - 1, kBottom - top, Escaped(note));
}

void Chart::AddLabel(double x, double y, std::string_view text) {
  shapes_ += Text(X(x) + 7, Y(y) + 14, "start", text);
}

void Chart::AddMark(double x, std::string_view text, int row) {
  shapes_ += std::format(R"(<path class="mark" d="M{:.1f} {}V{}"/>)", X(x), kTop, kBottom);
  shapes_ += Text(X(x) + 4, kTop + 14 * (row + 1), "start", text);
}

std::string Chart::Svg() const {
  return std::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{} by {}">{}</svg>)",
                     kWidth, kHeight, Escaped(y_.title), Escaped(x_.title), shapes_);
}

double Chart::X(double value) const { return std::lerp(kLeft, kRight, x_.Place(value)); }
double Chart::Y(double value) const { return std::lerp(kBottom, kTop, y_.Place(value)); }

}  // namespace sluice::cli
