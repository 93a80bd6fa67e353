#include "codecs/metadata/icc.h"

#include <initializer_list>
#include <string>
#include <utility>

#include "codecs/support/file_view.h"

namespace sluice::codecs {
namespace {

std::size_t ProfileField(std::span<const std::uint8_t> icc, std::size_t offset, std::size_t bytes) {
  return AsNumber(AsText(icc).substr(offset, bytes), std::endian::big);
}

std::string ProfileWords(std::initializer_list<std::size_t> numbers) {
  std::string words;
  for (const std::size_t number : numbers) words += NumberBytes(number, 4, std::endian::big);
  return words;
}

}  // namespace

std::string_view ColoursName(int colours) {
  if (colours == 1) return "grey";
  return colours == 3 ? "RGB" : "CMYK";
}

bool ProfileHasExactLength(std::span<const std::uint8_t> icc) {
  const std::size_t version = ProfileField(icc, 8, 1);
  return ProfileField(icc, 0, 4) == icc.size() && (version < 4 || icc.size() % 4 == 0);
}

std::vector<std::uint8_t> AdobeRgbProfile() {
  // Coordinates count 65536ths, and are adapted to D50. The gamma is 563/256.
  const auto xyz = [](std::size_t x, std::size_t y, std::size_t z) {
    return "XYZ " + ProfileWords({0, x, y, z});
  };
  const std::string gamma = "curv" + ProfileWords({0, 1, std::size_t{563} << 16});
  const std::string name = "Compatible with Adobe RGB (1998)";
  constexpr std::size_t kOtherScriptsBytes = 80;
  const std::pair<const char*, std::string> tags[] = {
      {"desc",
       "desc" + ProfileWords({0, name.size() + 1}) + name + std::string(kOtherScriptsBytes, '\0')},
      {"cprt", "text" + ProfileWords({0}) + "No copyright" + ProfileWords({0})},
      {"wtpt", xyz(0xF351, 0x10000, 0x116CC)},
      {"rXYZ", xyz(0x9C18, 0x4FA5, 0x04FC)},
      {"gXYZ", xyz(0x348D, 0xA02C, 0x0F95)},
      {"bXYZ", xyz(0x2631, 0x102F, 0xBE9C)},
      {"rTRC", gamma},
      {"gTRC", gamma},
      {"bTRC", gamma}};

  const std::size_t start = 132 + 12 * std::size(tags);
  std::string table = ProfileWords({std::size(tags)});
  std::string values;
  for (const auto& [signature, value] : tags) {
    table.append(signature).append(ProfileWords({start + values.size(), value.size()}));
    values += value;
  }
  constexpr std::size_t kVersion = 0x02100000;
  std::string header = ProfileWords({start + values.size(), 0, kVersion}) + "mntrRGB XYZ " +
                       ProfileWords({2000 << 16 | 1, 1 << 16, 0}) + "acsp";
  header.resize(68);
  header += ProfileWords({0xF6D6, 0x10000, 0xD32D});
  header.resize(128);
  return AsBytes(header + table + values);
}

}  // namespace sluice::codecs
