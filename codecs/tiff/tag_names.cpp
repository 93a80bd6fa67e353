#include "codecs/tiff/tag_names.h"

#include <algorithm>
#include <array>
#include <format>
#include <vector>

#include "common/base/text.h"

namespace sluice::codecs {
namespace {

struct NamedTiffTags {
  int first;
  int last;
  std::string_view name;
};

constexpr auto kNamedTiffTags = std::to_array<NamedTiffTags>({
    {290, 291, "a curve of optical densities"},
    {301, 301, "a transfer function"},
    {333, 337, "settings for printing"},
    {343, 345, "a clipping path"},
    {4864, 5030, "Andor's settings"},
    {32932, 32932, "Wang's annotations"},
    {33300, 33306, "Pixar's texture settings"},
    {33432, 33437, "camera settings"},
    {33445, 33452, "a gel scanner's calibration"},
    {33471, 33471, "Olympus's settings"},
    {33560, 33560, "Olympus's settings"},
    {33628, 33631, "MetaMorph's calibration and settings"},
    {33918, 33920, "Intergraph's georeferencing"},
    {34118, 34119, "a Zeiss electron microscope's settings"},
    {34361, 34362, "FluoView's calibration and settings"},
    {34377, 34377, "Photoshop's resources"},
    {34412, 34412, "a Zeiss LSM's calibration and settings"},
    {34680, 34683, "an FEI electron microscope's settings"},
    {37679, 37681, "recognised text"},
    {37724, 37724, "Photoshop's layers"},
    {50341, 50341, "settings for printing"},
    {50706, 50843, "DNG's camera data"},
    {51123, 51123, "Micro-Manager's metadata"},
    {52545, 52545, "content credentials"},
    {65325, 65333, "Nikon's calibration and settings"},
    {65420, 65458, "Hamamatsu's slide data"},
});

}  // namespace

std::string NameTiffTags(std::span<const std::uint16_t> codes) {
  std::vector<std::string> names;
  std::size_t others = 0;
  for (const int code : codes) {
    const auto* const known = std::ranges::find_if(kNamedTiffTags, [&](const NamedTiffTags& tags) {
      return code >= tags.first && code <= tags.last;
    });
    if (known == kNamedTiffTags.end()) {
      ++others;
    } else if (std::ranges::count(names, known->name) == 0) {
      names.emplace_back(known->name);
    }
  }
  if (others > 0) {
    names.push_back(std::format("{} {}private tag{}", others, names.empty() ? "" : "other ",
                                others == 1 ? "" : "s"));
  }
  return Join(names);
}

}  // namespace sluice::codecs
