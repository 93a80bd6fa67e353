#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::cli {

// Escapes `text` for HTML or SVG, so that it shows as plain text whatever bytes it has.
std::string Escaped(std::string_view text);

struct Axis {
  // An axis from zero to a round number past `most`.
  static Axis Linear(std::string title, double most);
  // An axis between round numbers around `least` and `most`, which must be positive.
  static Axis Logarithmic(std::string title, double least, double most);

  // A value's position, from 0 at the first tick to 1 at the last.
  [[nodiscard]] double Place(double value) const;

  std::string title;
  std::vector<double> ticks;
  bool logarithmic = false;
};

struct Point {
  double x = 0;
  double y = 0;
  std::string note;  // The tooltip.
};

// An SVG plot, whose colours come from the page's CSS classes. It escapes all text but class names.
class Chart {
 public:
  Chart(Axis x, Axis y);

  void AddLine(const std::vector<Point>& points, std::string_view css_class);
  void AddBar(double left, double right, double height, std::string_view note);
  void AddLabel(double x, double y, std::string_view text);
  // Draws a vertical line with a label. Labels on different rows do not collide.
  void AddMark(double x, std::string_view text, int row);

  [[nodiscard]] std::string Svg() const;

 private:
  [[nodiscard]] double X(double value) const;
  [[nodiscard]] double Y(double value) const;

  Axis x_;
  Axis y_;
  std::string shapes_;
};

}  // namespace sluice::cli
