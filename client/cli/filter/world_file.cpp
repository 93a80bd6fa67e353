#include "client/cli/filter/world_file.h"

#include <algorithm>
#include <format>
#include <sstream>
#include <vector>

#include "common/base/small_file.h"
#include "common/base/text.h"
#include "common/plan/image_change.h"

namespace sluice::cli {

std::optional<std::string> MovedWorldFile(std::string_view text, const Placement& placement) {
  std::string lines(WithoutByteOrderMark(text));
  std::ranges::replace(lines, ',', '.');  // GDAL takes decimal commas too.
  std::istringstream words(lines);
  std::vector<double> numbers;
  for (std::string word; numbers.size() < 6;) {
    const std::optional<double> number = words >> word ? ParseNumber(word) : std::nullopt;
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  // They are a column's step east and north, a row's likewise, and the first pixel's centre.
  const LinearMap x{placement.scale_x, placement.offset_x};
  const LinearMap y{placement.scale_y, placement.offset_y};
  for (const int axis : {0, 1}) {
    numbers[4 + axis] += numbers[axis] * (x(0.5) - 0.5) + numbers[2 + axis] * (y(0.5) - 0.5);
    numbers[axis] *= x.scale;
    numbers[2 + axis] *= y.scale;
  }
  if (placement.exchanged)
    std::swap_ranges(numbers.begin(), numbers.begin() + 2, numbers.begin() + 2);
  std::string moved;
  // Adding zero takes the sign off one.
  for (const double number : numbers) moved += std::format("{}\n", number + 0.0);
  return moved;
}

std::string WorldFileExtensionFor(const std::filesystem::path& image) {
  const std::string extension = Lower(image.extension().native());
  return extension.size() < 3 ? ".wld" : std::format(".{}{}w", extension[1], extension.back());
}

}  // namespace sluice::cli
