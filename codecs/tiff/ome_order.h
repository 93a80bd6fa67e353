#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "codecs/tiff/xml_edit.h"

// Reads which directory holds each plane of an OME image. Its TiffData elements give those in runs,
// and may name another file of a set for them.
namespace sluice::codecs {

// The attributes for each axis along which planes lie.
struct OmeAxis {
  char letter;
  const char* size;     // Of Pixels.
  const char* spacing;  // Of Pixels.
  const char* first;    // Of TiffData.
  const char* index;    // Of Plane.
};

constexpr std::size_t kOmeDepthAxis = 0;
constexpr std::size_t kOmeChannelAxis = 1;
constexpr std::array<OmeAxis, 3> kOmeAxes{{{'Z', "SizeZ", "PhysicalSizeZ", "FirstZ", "TheZ"},
                                           {'C', "SizeC", "", "FirstC", "TheC"},
                                           {'T', "SizeT", "TimeIncrement", "FirstT", "TheT"}}};
using OmeIndex = std::array<int, kOmeAxes.size()>;

inline int OmeCount(pugi::xml_node element, const char* name, int if_absent) {
  return static_cast<int>(
      std::clamp<double>(AttributeNumber(element, name).value_or(if_absent), 0, 1e9));
}

// SizeC counts samples, of which a plane may have several.
inline int OmeSamples(pugi::xml_node pixels) {
  return std::max(1, OmeCount(ChildNamed(pixels, "Channel"), "SamplesPerPixel", 1));
}

// Steps through an image's planes in the order in which a file holds them.
class OmePlaneOrder {
 public:
  explicit OmePlaneOrder(pugi::xml_node pixels) {
    const std::string_view letters = pixels.attribute("DimensionOrder").value();
    std::ranges::stable_sort(
        axes_, {}, [&](std::size_t axis) { return letters.find(kOmeAxes.at(axis).letter); });
    for (const std::size_t axis : axes_)
      sizes_.at(axis) = OmeCount(pixels, kOmeAxes.at(axis).size, 1);
    sizes_[kOmeChannelAxis] /= OmeSamples(pixels);
  }

  // Returns false after the last plane.
  bool Advance(OmeIndex& index) const {
    for (const std::size_t axis : axes_) {
      if (++index.at(axis) < sizes_.at(axis)) return true;
      index.at(axis) = 0;
    }
    return false;
  }

  [[nodiscard]] int channels() const { return sizes_[kOmeChannelAxis]; }

 private:
  std::array<std::size_t, kOmeAxes.size()> axes_{0, 1, 2};
  OmeIndex sizes_{};
};

// Calls `visit` with the directory and the index of each plane of a TiffData, until it returns
// false. An acquisition that was broken off lists more planes than there are `directories`.
template <class Visit>
bool VisitOmePlanes(pugi::xml_node run, const OmePlaneOrder& order, std::size_t directories,
                    const Visit& visit) {
  const int first = OmeCount(run, "IFD", 0);
  const int unstated = run.attribute("IFD").empty() ? 1'000'000'000 : 1;
  const int end = first + OmeCount(run, "PlaneCount", OmeCount(run, "NumPlanes", unstated));
  OmeIndex index{};
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    index.at(axis) = OmeCount(run, kOmeAxes.at(axis).first, 0);
  for (int at = first; at < end && std::cmp_less(at, directories); ++at) {
    if (!visit(at, index)) return false;
    if (!order.Advance(index)) break;
  }
  return true;
}

// Any number of TiffData can claim all the directories, so the work stops at a few times those.
constexpr std::size_t MostOmeClaims(std::size_t directories) { return 4 * directories + 1024; }

// What tells the files of a set apart. Empty where the TiffData names none, and so means its own.
std::string_view OmeFileOf(pugi::xml_node tiff_data);

// The names by which the document calls its own file. The server never learns a file's name, so
// among several it needs the document's UUID.
std::optional<std::set<std::string>> OwnOmeFiles(pugi::xml_node root);

}  // namespace sluice::codecs
