#include "codecs/metadata/iptc.h"

#include <algorithm>
#include <initializer_list>

#include "codecs/metadata/photo_change.h"
#include "codecs/support/numbers.h"
#include "common/base/arithmetic.h"

namespace sluice::codecs {
namespace {

constexpr std::string_view kResourceSignature = "8BIM";
constexpr std::uint32_t kIptcResource = 1028;

// `fields` are numbers in the second record, which is the one that describes a picture.
std::string IptcWithout(std::string_view iptc, std::initializer_list<std::uint8_t> fields) {
  constexpr char kMarker = 0x1C;
  std::string kept;
  while (iptc.size() >= 5 && iptc[0] == kMarker) {
    std::size_t length = AsNumber(iptc.substr(3, 2), std::endian::big);
    // With its top bit set, it counts the bytes of the real length.
    if (length >= 0x8000)
      length = (length & 7) + AsNumber(iptc.substr(5, length & 7), std::endian::big);
    if (5 + length > iptc.size()) break;
    if (iptc[1] != 2 || std::ranges::count(fields, static_cast<std::uint8_t>(iptc[2])) == 0) {
      kept += iptc.substr(0, 5 + length);
    }
    iptc.remove_prefix(5 + length);
  }
  return kept;
}

}  // namespace

// The code and name of a location, the city, the sublocation, the province, and the country twice.
std::string IptcWithoutPlace(std::string_view iptc) {
  return IptcWithout(iptc, {26, 27, 90, 92, 95, 100, 101});
}

std::string FollowIptc(std::string_view iptc, const PageChange& change) {
  const Effects effects = EffectsOf(change);
  std::string kept(iptc);
  if ((effects & effect::kPicture) != 0) kept = IptcWithout(kept, {200, 201, 202});  // The preview.
  if ((effects & effect::kChannels) != 0) kept = IptcWithout(kept, {130});  // The count of colours.
  if ((effects & effect::kMove) != 0) kept = IptcWithout(kept, {131});  // Portrait or landscape.
  return kept;
}

// Each has a number, a name and data. The last two follow their lengths, and end at even places.
std::string IptcInResources(std::string_view resources, Warnings& warnings) {
  std::string iptc;
  while (resources.size() >= 12 && resources.starts_with(kResourceSignature)) {
    const std::uint32_t number = AsNumber(resources.substr(4, 2), std::endian::big);
    const std::size_t start =
        10 + RoundUp<std::size_t>(1 + static_cast<std::uint8_t>(resources[6]), 2);
    if (start > resources.size()) break;
    const std::size_t size = AsNumber(resources.substr(start - 4, 4), std::endian::big);
    if (size > resources.size() - start) break;
    if (number == kIptcResource) iptc += IptcWithout(resources.substr(start, size), {});
    if (number >= 2000 && number < 3000) {
      WarnOnce(warnings, "Photoshop's paths were dropped: they are not read");
    }
    resources.remove_prefix(std::min(start + RoundUp<std::size_t>(size, 2), resources.size()));
  }
  if (resources.find_first_not_of('\0') != std::string_view::npos) {
    WarnOnce(warnings, "some of the IPTC and Photoshop resources were dropped: they are damaged");
  }
  return iptc;
}

std::string ResourcesOfIptc(std::string_view iptc) {
  std::string resources(kResourceSignature);
  resources += NumberBytes(kIptcResource, 2, std::endian::big) + std::string(2, '\0') +
               NumberBytes(iptc.size(), 4, std::endian::big);
  return resources.append(iptc).append(iptc.size() % 2, '\0');
}

}  // namespace sluice::codecs
