#include "codecs/tiff/ome.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <map>

#include "codecs/metadata/markup.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// A file may hold several images, such as a slide and its label. One chain does the same to pages
// of the same shape, so an image's shape finds its change.
class ChangesByShape {
 public:
  explicit ChangesByShape(const PageChange& first) {
    Add(first);
    if (first.all_pages == nullptr) return;
    for (const PageChange& page : *first.all_pages) Add(page);
  }

  // `pixels` is a Pixels element. Null where no page has its size.
  [[nodiscard]] const PageChange* Find(std::string_view pixels) const {
    const double width = FindNumber(pixels, "SizeX").value_or(0);
    const double height = FindNumber(pixels, "SizeY").value_or(0);
    auto found = changes_.find({width, height, FindNumber(pixels, "SamplesPerPixel").value_or(1)});
    if (found == changes_.end()) found = changes_.find({width, height, kAnyChannels});
    return found == changes_.end() ? nullptr : found->second;
  }

 private:
  static constexpr double kAnyChannels = 0;

  void Add(const PageChange& page) {
    const Shape& shape = page.from;
    for (const double channels : {1.0 * shape.channels, kAnyChannels}) {
      changes_.insert({{1.0 * shape.width, 1.0 * shape.height, channels}, &page});
    }
  }

  std::map<std::array<double, 3>, const PageChange*> changes_;
};

void SetOmeSize(std::string& pixels, const PageChange& change) {
  SetValues(pixels, "SizeX", std::to_string(change.to.width));
  SetValues(pixels, "SizeY", std::to_string(change.to.height));
  if (!change.scales()) return;
  const auto scale = [&](std::string_view name, double factor) {
    EditValues(pixels, name, [&](std::string_view old) {
      return std::format("{}", ParseNumber(old).value_or(0) * factor);
    });
  };
  scale("PhysicalSizeX", change.coordinates.x.scale);
  scale("PhysicalSizeY", change.coordinates.y.scale);
}

void SetOmeType(std::string& pixels, SampleType result) {
  // The first four are those of SampleType.
  static constexpr std::array<std::string_view, 9> kTypes{
      "uint8", "uint16", "int16", "float", "int8", "int32", "uint32", "double", "bit"};
  const std::string_view type = kTypes.at(static_cast<int>(result) - 1);
  bool retyped = false;
  EditValues(pixels, "Type", [&](std::string_view old) {
    const bool of_samples = std::ranges::count(kTypes, old) > 0;
    retyped |= of_samples && old != type;
    return std::string(of_samples ? type : old);
  });
  if (retyped) EraseNamed(pixels, "SignificantBits");
}

// SizeC counts the samples of all the Channel elements, each of which is a page.
bool SetOmeChannels(std::string& pixels, const PageChange& change) {
  const double channel_elements = FindNumber(pixels, "SizeC").value_or(0) / change.from.channels;
  if (FindNumber(pixels, "SamplesPerPixel") != change.from.channels ||
      channel_elements != std::floor(channel_elements)) {
    return false;
  }
  SetValues(pixels, "SamplesPerPixel", std::to_string(change.to.channels));
  SetValues(pixels, "SizeC", std::format("{:.0f}", channel_elements * change.to.channels));
  return true;
}

// A region of interest (ROI) is drawn in pixels.
void HandleRois(std::string& xml, const PageChange& change, Warnings& warnings) {
  if (!change.crops()) {
    if (xml.find("ROI>") == std::string::npos) return;
    warnings.emplace_back("the OME description's ROIs still count the pixels of the old size");
  } else if (EraseNamed(xml, "ROI")) {
    EraseNamed(xml, "ROIRef");
    warnings.emplace_back("the OME description's ROIs were dropped: the picture was cropped");
  }
}

// Microscopes differ in whether a position is a picture's corner or its centre, so none is moved.
void WarnOfStagePositions(std::string_view xml, Warnings& warnings) {
  const auto has = [&](std::string_view name) { return xml.find(name) != std::string_view::npos; };
  if (has("PositionX") || has("PositionY") || has("StageLabel")) {
    warnings.emplace_back(
        "the OME description's stage positions are still those of the uncropped picture");
  }
}

}  // namespace

bool UpdateOme(std::string& xml, const PageChange& change, Warnings& warnings) {
  const ChangesByShape changes(change);
  bool fits = true;
  EditElements(xml, "Pixels", [&](std::string_view element) {
    std::string pixels(element);
    const PageChange* own = changes.Find(pixels);
    if (own == nullptr) {
      if (change.from == change.to) return pixels;
      WarnOnce(warnings,
               "the OME description has an image that fits no page, and was left as it is");
      return pixels;
    }
    if (own->moves()) SetOmeSize(pixels, *own);
    SetOmeType(pixels, own->to.type);
    if (own->from.channels != own->to.channels) fits &= SetOmeChannels(pixels, *own);
    return pixels;
  });
  if (fits && change.moves()) HandleRois(xml, change, warnings);
  if (fits && change.crops()) WarnOfStagePositions(xml, warnings);
  return fits;
}

}  // namespace sluice::codecs
