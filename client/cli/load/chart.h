#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::cli {

// `text` as HTML or SVG that shows just that, whatever bytes it has.
std::string Escaped(std::string_view text);

struct Axis {
  // From zero to a round number past `most`.
  static Axis Linear(std::string title, double most);
  // Between round numbers around the two, which must be positive.
  static Axis Logarithmic(std::string title, double least, double most);

  // From 0 at the first tick to 1 at the last.
  [[nodiscard]] double Place(double value) const;

  std::string title;
  std::vector<double> ticks;
  bool logarithmic = false;
};

struct Point {
  double x = 0;
  double y = 0;
  std::string note;  // Shown under the pointer.
};

// An SVG plot, whose colours come from the page's classes. It escapes all text but those.
class Chart {
 public:
  Chart(Axis x, Axis y);

  void AddLine(const std::vector<Point>& points, std::string_view css_class);
  void AddBar(double left, double right, double height, std::string_view note);
  void AddLabel(double x, double y, std::string_view text);
  // A vertical line. Labels on different rows do not collide.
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
