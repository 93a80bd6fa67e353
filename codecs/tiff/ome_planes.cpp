#include "codecs/tiff/ome_planes.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "codecs/tiff/ome_order.h"
#include "codecs/tiff/xml_edit.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// Narrows an image to these planes, and returns each axis's new indices by the old. Gives nothing
// unless the planes fill a box.
std::optional<std::array<std::map<int, int>, 3>> ReduceOmeImage(
    pugi::xml_node pixels, const std::map<OmeIndex, int>& planes) {
  std::array<std::map<int, int>, 3> kept;
  double box = 1;
  for (std::size_t axis = 0; axis < kept.size(); ++axis) {
    std::map<int, int>& indices = kept.at(axis);
    for (const auto& [index, place] : planes) indices[index.at(axis)];
    int count = 0;
    for (auto& [before, now] : indices) now = count++;
    box *= count;
    SetAttributeNumber(pixels, kOmeAxes.at(axis).size,
                       1.0 * count * (axis == kOmeChannelAxis ? OmeSamples(pixels) : 1));
    if (indices.rbegin()->first - indices.begin()->first >= count)
      pixels.remove_attribute(kOmeAxes.at(axis).spacing);
  }
  if (box != static_cast<double>(planes.size())) return std::nullopt;

  int channel = 0;
  for (const pugi::xml_node element : ChildrenNamed(pixels, "Channel")) {
    if (!kept[kOmeChannelAxis].contains(channel++)) RemoveElement(element);
  }
  for (const pugi::xml_node plane : ChildrenNamed(pixels, "Plane")) {
    for (std::size_t axis = 0; axis < kept.size(); ++axis) {
      const auto found = kept.at(axis).find(OmeCount(plane, kOmeAxes.at(axis).index, 0));
      if (found == kept.at(axis).end()) {
        RemoveElement(plane);
        break;
      }
      SetAttributeNumber(plane, kOmeAxes.at(axis).index, found->second);
    }
  }
  return kept;
}

// Gives each plane a TiffData of its own.
bool RewriteTiffData(const OmeImage& image, const std::map<OmeIndex, int>& planes) {
  pugi::xml_node pixels = image.pixels;
  const auto kept = image.reduced ? ReduceOmeImage(pixels, planes) : std::nullopt;
  if (image.reduced && !kept) return false;
  const std::vector<pugi::xml_node> old = ChildrenNamed(pixels, "TiffData");
  const std::string name = old.front().name();
  if (name.size() > 64) return false;  // A long prefix would be repeated for every plane.
  for (const auto& [index, place] : planes) {
    const pugi::xml_node tiff_data = pixels.insert_child_before(name.c_str(), old.front());
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      SetAttributeNumber(tiff_data, kOmeAxes.at(axis).first,
                         kept ? kept->at(axis).at(index.at(axis)) : index.at(axis));
    }
    SetAttributeNumber(tiff_data, "IFD", place);
    SetAttributeNumber(tiff_data, "PlaneCount", 1);
  }
  std::ranges::for_each(old, RemoveElement);
  return true;
}

class OmePlaneLocator {
 public:
  OmePlaneLocator(std::span<const DirectoryFate> directories, std::set<std::string> own_files)
      : directories_(directories), own_files_(std::move(own_files)) {
    for (const DirectoryFate& fate : directories) {
      if (fate.change == nullptr) continue;
      const Shape& shape = fate.change->from;
      for (const int samples : {shape.channels, kAnySamples})
        by_shape_.insert({{shape.width, shape.height, samples}, fate.change});
    }
  }

  // Returns false where the image cannot be made to fit.
  bool Locate(OmeImage& image) {
    const std::vector<pugi::xml_node> runs = ChildrenNamed(image.pixels, "TiffData");
    if (runs.empty()) {
      image.change = ChangeByShape(image.pixels);
      return true;
    }
    const OmePlaneOrder order(image.pixels);
    std::map<OmeIndex, int> planes;
    bool renumbered = false;
    for (const pugi::xml_node run : runs) {
      if (!own_files_.contains(std::string(OmeFileOf(run)))) {
        image.reduced = other_files_ = true;
        continue;
      }
      std::ranges::for_each(ChildrenNamed(run, "UUID"), RemoveElement);
      const auto claim = [&](int at, const OmeIndex& index) {
        const DirectoryFate& fate = directories_[at];
        if (fate.change != nullptr) {
          planes[index] = fate.place;
          renumbered |= fate.place != at;
          if (image.change == nullptr) image.change = fate.change;
        }
        image.reduced |= fate.change == nullptr;
        return claims_left_-- > 0;
      };
      if (!VisitOmePlanes(run, order, directories_.size(), claim)) return false;
    }
    return planes.empty() || (!image.reduced && !renumbered) || RewriteTiffData(image, planes);
  }

  [[nodiscard]] bool other_files() const { return other_files_; }

 private:
  static constexpr int kAnySamples = 0;

  // One chain does the same to pages of the same shape.
  [[nodiscard]] const PageChange* ChangeByShape(pugi::xml_node pixels) const {
    const auto holds_pixels = [](pugi::xml_node data) { return !Trim(data.text().get()).empty(); };
    if (std::ranges::any_of(ChildrenNamed(pixels, "BinData"), holds_pixels)) return nullptr;
    for (const int samples : {OmeSamples(pixels), kAnySamples}) {
      const auto found =
          by_shape_.find({OmeCount(pixels, "SizeX", 0), OmeCount(pixels, "SizeY", 0), samples});
      if (found != by_shape_.end()) return found->second;
    }
    return nullptr;
  }

  std::span<const DirectoryFate> directories_;
  std::set<std::string> own_files_;
  std::map<std::array<int, 3>, const PageChange*> by_shape_;
  std::size_t claims_left_ = MostOmeClaims(directories_.size());
  bool other_files_ = false;
};

}  // namespace

std::optional<std::vector<OmeImage>> LocateOmePlanes(pugi::xml_node root,
                                                     std::span<const DirectoryFate> directories,
                                                     Warnings& warnings) {
  std::optional<std::set<std::string>> own_files = OwnOmeFiles(root);
  if (!own_files) return std::nullopt;
  OmePlaneLocator locator(directories, std::move(*own_files));
  std::vector<OmeImage> images;
  for (const pugi::xml_node child : ChildrenNamed(root, "")) {
    const std::string_view name = LocalName(child.name());
    OmeImage image{name == "Image" ? ChildNamed(child, "Pixels") : child};
    if (LocalName(image.pixels.name()) != "Pixels") continue;
    if (!locator.Locate(image)) return std::nullopt;
    if (image.change != nullptr || ChildNamed(image.pixels, "MetadataOnly").empty())
      images.push_back(image);
  }
  if (locator.other_files()) {
    warnings.emplace_back(
        "the OME description's links to the other files of its set were dropped: they name the "
        "unfiltered files");
  } else if (std::ranges::any_of(
                 images, [](const OmeImage& image) { return image.reduced || !image.change; })) {
    warnings.emplace_back("an image was dropped from the OME description: it fits no page");
  }
  return images;
}

}  // namespace sluice::codecs
