#include "codecs/tiff/ome_volumes.h"

#include <algorithm>
#include <cmath>
#include <list>
#include <map>
#include <ranges>
#include <string>

#include "codecs/tiff/ome_order.h"
#include "codecs/tiff/ome_rois.h"
#include "codecs/tiff/slices.h"

namespace sluice::codecs {
namespace {

// An image's planes in this file.
struct OmeVolumes {
  pugi::xml_node pixels;
  std::vector<pugi::xml_node> runs;
  int folded = 1;  // How many planes along Z lie at one depth.
  // By the index that a volume has at the depth 0: the directory at each depth.
  std::map<OmeIndex, std::map<int, int>> volumes;
};

// The counts that modulo annotations fold into Z, by their IDs.
std::map<std::string, int> OmeFoldedCounts(pugi::xml_node root) {
  std::map<std::string, int> counts;
  for (const pugi::xml_node annotation :
       ChildrenNamed(ChildNamed(root, "StructuredAnnotations"), "")) {
    const pugi::xml_node along =
        ChildNamed(ChildNamed(ChildNamed(annotation, "Value"), "Modulo"), "ModuloAlongZ");
    if (along.empty()) continue;
    const auto number = [&](const char* name, double if_absent) {
      return AttributeNumber(along, name).value_or(if_absent);
    };
    const auto labels = static_cast<double>(ChildrenNamed(along, "Label").size());
    const double count =
        labels > 0 ? labels : (number("End", 0) - number("Start", 0)) / number("Step", 1) + 1.001;
    if (count >= 1 && count < 1e9)
      counts[annotation.attribute("ID").value()] = static_cast<int>(count);
  }
  return counts;
}

int OmeFoldedCount(pugi::xml_node pixels, const std::map<std::string, int>& counts) {
  for (const pugi::xml_node owner : {pixels.parent(), pixels}) {
    for (const pugi::xml_node reference : ChildrenNamed(owner, "AnnotationRef")) {
      const auto found = counts.find(reference.attribute("ID").value());
      if (found != counts.end() && OmeCount(pixels, "SizeZ", 1) % found->second == 0)
        return found->second;
    }
  }
  return 1;
}

// Empty where the document does not tell which of its planes are in this file.
std::vector<OmeVolumes> FindOmeVolumes(pugi::xml_node root, std::size_t directories) {
  const std::optional<std::set<std::string>> own_files = OwnOmeFiles(root);
  if (!own_files) return {};
  const std::map<std::string, int> counts = OmeFoldedCounts(root);
  const std::vector<pugi::xml_node> elements = ChildrenNamed(root, "Image");
  std::size_t claims_left = MostOmeClaims(directories);
  std::vector<OmeVolumes> images;
  for (const pugi::xml_node element : elements) {
    OmeVolumes& image = images.emplace_back(ChildNamed(element, "Pixels"));
    image.folded = OmeFoldedCount(image.pixels, counts);
    image.runs = ChildrenNamed(image.pixels, "TiffData");
    // Without a TiffData, the only image has all the directories, as with one that states nothing.
    if (image.runs.empty() && elements.size() == 1) image.runs.emplace_back();
    std::erase_if(image.runs, [&](pugi::xml_node run) {
      return !own_files->contains(std::string(OmeFileOf(run)));
    });
    const auto claim = [&](int directory, OmeIndex index) {
      const int depth = index[kOmeDepthAxis] / image.folded;
      index[kOmeDepthAxis] %= image.folded;
      image.volumes[index][depth] = directory;
      return --claims_left > 0;
    };
    const OmePlaneOrder order(image.pixels);
    for (const pugi::xml_node run : image.runs) {
      if (!VisitOmePlanes(run, order, directories, claim)) return {};
    }
  }
  return images;
}

std::array<double, 3> OmeVoxel(pugi::xml_node pixels) {
  const auto side = [&](const std::string& name) {
    return AttributeNumber(pixels, name.c_str()).value_or(0) *
           MicrometresIn(pixels.attribute((name + "Unit").c_str()).as_string("um"));
  };
  return {side("PhysicalSizeX"), side("PhysicalSizeY"), side("PhysicalSizeZ")};
}

// Takes an image's indices along Z to the result.
class OmeDepthMap {
 public:
  OmeDepthMap(const OmeVolumes& image, const PageChange& change)
      : folded_(image.folded), change_(&change) {
    for (const auto& [depth, directory] : image.volumes.begin()->second)
      slices_.emplace(depth, slices_.size());
  }

  // Whether no depth between its first and its last is in another file.
  [[nodiscard]] bool has_no_gaps() const {
    return slices_.rbegin()->first - slices_.begin()->first < std::ssize(slices_);
  }

  // Sets an element's TheZ, if it has one. Returns false where its slice is gone.
  [[nodiscard]] bool Move(pugi::xml_node element) const {
    if (element.attribute("TheZ").empty()) return true;
    const int z = OmeCount(element, "TheZ", 0);
    const auto slice = slices_.find(z / folded_);
    const std::optional<int> now =
        slice == slices_.end() ? std::nullopt : SliceInResult(*change_, slice->second);
    if (now) SetAttributeNumber(element, "TheZ", 1.0 * *now * folded_ + z % folded_);
    return now.has_value();
  }

 private:
  int folded_;
  const PageChange* change_;
  std::map<int, int> slices_;  // By depth.
};

// The result's pages of each volume, by the directory of the input at which that began.
using OmeResults = std::map<int, std::vector<const DirectoryFate*>>;

OmeResults OmeResultsOf(std::span<const DirectoryFate> pages, const std::vector<bool>& is_page) {
  std::vector<int> directories;
  for (int i = 0; i < std::ssize(is_page); ++i) {
    if (is_page[i]) directories.push_back(i);
  }
  std::map<int, int> beginnings;  // By volume.
  OmeResults results;
  for (const DirectoryFate& page : pages) {
    const SlicePlace place = page.change->place.value_or(SlicePlace{});
    const int directory =
        place.page < std::ssize(directories) ? directories[place.page] : place.page;
    results[beginnings.emplace(place.volume, directory).first->second].push_back(&page);
  }
  return results;
}

// Gives each of the result's planes a TiffData. Returns the change of the image's volumes, or null
// where they differ.
const PageChange* ListOmeSlices(OmeVolumes& image, const OmeResults& results,
                                const DirectoryFate* pages_begin) {
  if (image.runs.front().empty()) {
    const std::string_view name = image.pixels.name();
    const std::string own =
        std::string(name.substr(0, name.size() - LocalName(name).size())) + "TiffData";
    const pugi::xml_node plane = ChildNamed(image.pixels, "Plane");
    image.runs.front() = plane.empty() ? image.pixels.append_child(own.c_str())
                                       : image.pixels.insert_child_before(own.c_str(), plane);
    RemoveElement(ChildNamed(image.pixels, "MetadataOnly"));
  }
  const std::string name = image.runs.front().name();
  if (name.size() > 64) return nullptr;  // A long prefix would be repeated for every plane.
  const PageChange* change = nullptr;
  for (const auto& [index, directories] : image.volumes) {
    const auto pages = results.find(std::ranges::min(directories | std::views::values));
    if (pages == results.end()) return nullptr;
    if (change == nullptr) change = pages->second.front()->change;
    if (std::ssize(directories) != change->depth.from ||
        std::ssize(pages->second) != change->depth.to)
      return nullptr;
    for (int slice = 0; const DirectoryFate* page : pages->second) {
      const pugi::xml_node run = image.pixels.insert_child_before(name.c_str(), image.runs.front());
      for (std::size_t axis = 0; axis < index.size(); ++axis)
        SetAttributeNumber(run, kOmeAxes.at(axis).first, index.at(axis));
      SetAttributeNumber(run, "FirstZ", 1.0 * slice++ * image.folded + index[kOmeDepthAxis]);
      SetAttributeNumber(run, "IFD", static_cast<double>(page - pages_begin));
      SetAttributeNumber(run, "PlaneCount", 1);
    }
  }
  std::ranges::for_each(image.runs, RemoveElement);
  return change;
}

void FollowOmeSlices(OmeVolumes& image, const OmeDepthMap& map, const PageChange& change,
                     Warnings& warnings) {
  SetAttributeNumber(image.pixels, "SizeZ", 1.0 * change.depth.to * image.folded);
  if (change.depth.projected || !map.has_no_gaps()) {
    image.pixels.remove_attribute("PhysicalSizeZ");
    image.pixels.remove_attribute("PhysicalSizeZUnit");
  } else if (const auto size = AttributeNumber(image.pixels, "PhysicalSizeZ")) {
    SetAttributeNumber(image.pixels, "PhysicalSizeZ", *size * change.coordinates.z.scale);
  }
  for (const pugi::xml_node plane : ChildrenNamed(image.pixels, "Plane")) {
    if (KeepsSlicesApart(change) && map.Move(plane)) continue;
    RemoveElement(plane);
    if (KeepsSlicesApart(change)) continue;
    WarnOnce(
        warnings,
        "the OME description's times and positions of planes were dropped: the slices changed");
  }
}

// Without a map, only the shapes that lie on every slice stay.
void MoveOmeRoiInDepth(pugi::xml_node roi, const OmeDepthMap* map, Warnings& warnings) {
  const pugi::xml_node shapes = ChildNamed(roi, "Union");
  bool lost = false;
  for (const pugi::xml_node shape : ChildrenNamed(shapes, "")) {
    if (map != nullptr ? map->Move(shape) : shape.attribute("TheZ").empty()) continue;
    RemoveElement(shape);
    lost = true;
  }
  if (!lost) return;
  WarnOnce(warnings, kOmeRoiWarning);
  if (ChildrenNamed(shapes, "").empty()) RemoveElement(roi);
}

}  // namespace

std::vector<StackPlace> PlacesOfOmePlanes(pugi::xml_node root, std::size_t directories) {
  std::vector<StackPlace> places(directories);
  int volume = 0;
  for (const OmeVolumes& image : FindOmeVolumes(root, directories)) {
    const int channels = OmePlaneOrder(image.pixels).channels();
    const std::array<double, 3> voxel = OmeVoxel(image.pixels);
    for (const auto& [index, slices] : image.volumes) {
      const bool counted = index[kOmeChannelAxis] < channels;
      for (const auto& [depth, directory] : slices) {
        places[directory] = {counted ? index[kOmeChannelAxis] : 0, counted ? channels : 1, volume,
                             depth, voxel};
      }
      ++volume;
    }
  }
  return places;
}

bool FollowOmeDepth(pugi::xml_node root, std::span<const DirectoryFate> pages,
                    const std::vector<bool>& is_page, Warnings& warnings) {
  const OmeResults results = OmeResultsOf(pages, is_page);
  std::size_t slices = 0;
  for (const auto& [directory, own] : results) slices += own.front()->change->depth.from;
  std::vector<OmeVolumes> images = FindOmeVolumes(root, std::max(slices, is_page.size()));
  std::list<OmeDepthMap> maps;
  std::map<std::string, const OmeDepthMap*> of_rois;  // Null for one that several images share.
  for (OmeVolumes& image : images) {
    // Its planes are overviews, or the input lacks them. Its runs must not claim the result's.
    const auto is_gone = [&](const auto& volume) {
      return !results.contains(std::ranges::min(volume.second | std::views::values));
    };
    if (std::ranges::all_of(image.volumes, is_gone)) {
      if (ChildNamed(image.pixels, "TiffData").empty() &&
          ChildNamed(image.pixels, "MetadataOnly").empty())
        return false;
      for (const pugi::xml_node run : image.runs)
        SetAttributeNumber(run, "IFD", static_cast<double>(pages.size()));
      continue;
    }
    const PageChange* change = ListOmeSlices(image, results, pages.data());
    if (change == nullptr) return false;
    const OmeDepthMap& map = maps.emplace_back(image, *change);
    FollowOmeSlices(image, map, *change, warnings);
    for (const pugi::xml_node reference : ChildrenNamed(image.pixels.parent(), "ROIRef")) {
      const auto [place, is_new] = of_rois.emplace(reference.attribute("ID").value(), &map);
      if (!is_new) place->second = nullptr;
    }
  }
  for (const pugi::xml_node roi : ChildrenNamed(root, "ROI")) {
    const auto found = of_rois.find(roi.attribute("ID").value());
    const OmeDepthMap* only = maps.size() == 1 ? &maps.front() : nullptr;
    MoveOmeRoiInDepth(roi, found != of_rois.end() ? found->second : only, warnings);
  }
  return !maps.empty();
}

}  // namespace sluice::codecs
