#include "codecs/tiff/ome.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <set>

#include "codecs/metadata/photo_change.h"
#include "codecs/tiff/free_fields.h"
#include "codecs/tiff/ome_planes.h"
#include "codecs/tiff/ome_rois.h"
#include "codecs/tiff/ome_volumes.h"
#include "codecs/tiff/xml_edit.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

void SetOmeSize(pugi::xml_node pixels, const PageChange& change) {
  SetAttributeNumber(pixels, "SizeX", change.to.width);
  SetAttributeNumber(pixels, "SizeY", change.to.height);
  for (const auto& [name, map] : {std::pair("PhysicalSizeX", change.coordinates.x),
                                  {"PhysicalSizeY", change.coordinates.y}}) {
    if (const auto size = AttributeNumber(pixels, name); size && map.scale != 1)
      SetAttributeNumber(pixels, name, *size * map.scale);
  }
  if (!change.exchanges_sides()) return;
  ExchangeAttributes(pixels, "PhysicalSizeX", "PhysicalSizeY");
  ExchangeAttributes(pixels, "PhysicalSizeXUnit", "PhysicalSizeYUnit");
}

// An attribute that is absent stays so.
void SetOmeSamples(pugi::xml_node pixels, const PageChange& change) {
  // As in SampleType. OME has no type for f16.
  constexpr std::array kTypes{"uint8",  "uint16", "int16",  "float", "",
                              "double", "int32",  "uint32", "bit"};
  const char* type = kTypes.at(static_cast<int>(change.to.type) - 1);
  const bool retyped = std::string_view(pixels.attribute("Type").as_string(type)) != type;
  pixels.attribute("Type").set_value(type);
  pixels.attribute("PixelType").set_value(type);  // Its name before the schema of 2009.
  pixels.attribute("BigEndian").set_value(false);
  // A filter may overshoot the bits that the camera filled.
  if (retyped || !change.values.copied)
    pixels.attribute("SignificantBits")
        .set_value(change.to.type == SampleType::kBool ? 1 : 8 * SampleBytes(change.to.type));
  // Some programs leave an empty BinData beside the TiffData, and Bio-Formats takes its byte order.
  const bool in_pages = !ChildNamed(pixels, "TiffData").empty();
  for (const pugi::xml_node data : ChildrenNamed(pixels, "BinData")) {
    data.attribute("BigEndian").set_value(false);
    if (in_pages) RemoveElement(data);
  }
  for (const pugi::xml_node plane : ChildrenNamed(pixels, "Plane"))
    RemoveElement(ChildNamed(plane, "HashSHA1"));
}

// SizeC counts the samples of all the Channel elements, each of which is a page.
bool SetOmeChannels(pugi::xml_node pixels, const PageChange& change) {
  const double pages = AttributeNumber(pixels, "SizeC").value_or(0) / change.from.channels;
  const std::vector<pugi::xml_node> channels = ChildrenNamed(pixels, "Channel");
  if (pages != std::floor(pages) || static_cast<double>(channels.size()) > pages) return false;
  for (pugi::xml_node channel : channels) {
    const auto samples = AttributeNumber(channel, "SamplesPerPixel");
    if (samples && *samples != change.from.channels) return false;
    SetAttributeNumber(channel, "SamplesPerPixel", change.to.channels);
    channel.remove_attribute("Color");
  }
  SetAttributeNumber(pixels, "SizeC", pages * change.to.channels);
  if (change.to.channels == 1 || change.from.channels == 1)
    pixels.attribute("Interleaved").set_value(change.to.channels > 1);
  for (const pugi::xml_node plane : ChildrenNamed(pixels, "Plane")) {
    if (AttributeNumber(plane, "TheC") >= pages) RemoveElement(plane);
  }
  return true;
}

Effects MovesOmePositions(const PageChange& change) {
  return EffectsOf(change) & (effect::kReframe | effect::kTurn);
}

// Microscopes differ in whether a position is a picture's corner or its centre, and in which way
// their stages count, so none can be moved.
void DropOmePosition(pugi::xml_node element, const std::string& prefix, Effects cause,
                     Warnings& warnings) {
  for (const std::string& name : {prefix + 'X', prefix + 'Y'}) {
    element.remove_attribute((name + "Unit").c_str());
    if (element.remove_attribute(name.c_str())) {
      WarnOnce(warnings, std::string("the OME description's stage positions were dropped: ")
                             .append(CauseOf(cause)));
    }
  }
}

bool FollowOmeImage(const OmeImage& image, Warnings& warnings) {
  const PageChange& change = *image.change;
  SetOmeSize(image.pixels, change);
  SetOmeSamples(image.pixels, change);
  if (const Effects cause = MovesOmePositions(change); cause != 0) {
    for (const pugi::xml_node plane : ChildrenNamed(image.pixels, "Plane")) {
      DropOmePosition(plane, "Position", cause, warnings);
      DropOmePosition(ChildNamed(plane, "StagePosition"), "Position", cause,
                      warnings);  // Before 2009.
    }
  }
  return !change.changes_channels() || SetOmeChannels(image.pixels, change);
}

// An annotation's fields are the entries of a map, or one that Bio-Formats copied from the
// microscope's own file.
void DropStaleOmeFields(pugi::xml_node annotation, const PageChange& change, Warnings& warnings) {
  const pugi::xml_node value = ChildNamed(annotation, "Value");
  bool lost = false;
  for (const pugi::xml_node entry : ChildrenNamed(value, "M")) {
    if (!IsStaleField(entry.attribute("K").value(), entry.text().get(), change)) continue;
    RemoveElement(entry);
    lost = true;
  }
  const pugi::xml_node original = ChildNamed(value, "OriginalMetadata");
  if (IsStaleField(ChildNamed(original, "Key").text().get(),
                   ChildNamed(original, "Value").text().get(), change)) {
    RemoveElement(annotation);
    lost = true;
  }
  if (lost) {
    WarnOnce(warnings,
             "some of the OME description's annotations were dropped: their sizes, places or "
             "ranges do not fit the result");
  }
}

void FollowOmeAnnotations(pugi::xml_node root, const PageChange& change, bool reduced,
                          Warnings& warnings) {
  for (const pugi::xml_node annotation :
       ChildrenNamed(ChildNamed(root, "StructuredAnnotations"), "")) {
    const std::string_view subject = annotation.attribute("Namespace").value();
    // The one lists the sizes of overviews, and the other divides an axis. Their loss is told with
    // that of the overviews or the planes.
    if (subject.ends_with("/PyramidResolution") || (reduced && subject.ends_with("/modulo"))) {
      RemoveElement(annotation);
    } else {
      DropStaleOmeFields(annotation, change, warnings);
    }
  }
}

bool IsOmeReference(pugi::xml_node node) { return LocalName(node.name()).ends_with("Ref"); }

std::set<std::string> DefinedOmeIds(pugi::xml_node root) {
  std::set<std::string> ids;
  root.find_node([&](pugi::xml_node node) {
    if (!IsOmeReference(node)) ids.insert(node.attribute("ID").value());
    return false;
  });
  return ids;
}

// Removes the references to whatever was `defined` and is now gone.
void DropOmeReferences(pugi::xml_node root, const std::set<std::string>& defined) {
  const std::set<std::string> left = DefinedOmeIds(root);
  std::vector<pugi::xml_node> dangling;
  root.find_node([&](pugi::xml_node node) {
    const std::string id = IsOmeReference(node) ? node.attribute("ID").value() : "";
    if (!id.empty() && defined.contains(id) && !left.contains(id)) dangling.push_back(node);
    return false;
  });
  std::ranges::for_each(std::views::reverse(dangling), RemoveElement);
}

// Returns why the description must be dropped, or nothing.
std::string_view FollowOmeDocument(pugi::xml_node root, std::span<const DirectoryFate> directories,
                                   const std::vector<bool>* resliced, Warnings& warnings) {
  if (!ChildNamed(root, "BinaryOnly").empty())
    return "it only names a companion file, which describes the input";
  const std::set<std::string> defined = DefinedOmeIds(root);
  if (resliced != nullptr && !FollowOmeDepth(root, directories, *resliced, warnings))
    return "its slices do not fit the result";
  const auto images = LocateOmePlanes(root, directories, warnings);
  if (!images) return "it does not tell which of its planes are in this file";
  root.remove_attribute("UUID");  // It identifies the input.

  const auto is_there = [](const auto& part) { return part.change != nullptr; };
  if (!images->empty() && std::ranges::none_of(*images, is_there)) return "it fits no page";
  std::vector<pugi::xml_node> gone;
  bool reduced = false;
  Effects moved = 0;
  for (const OmeImage& image : *images) {
    if (!is_there(image)) {
      gone.push_back(image.pixels.parent() == root ? image.pixels : image.pixels.parent());
      continue;
    }
    // Bio-Formats would take pairs of halves for floats. Without a description it reads them
    // rightly.
    if (image.change->to.type == SampleType::kF16)
      return "OME has no type for f16, so use --type f32 to keep it";
    if (!FollowOmeImage(image, warnings)) return "its channels do not fit the result";
    reduced |= image.reduced;
    moved |= MovesOmePositions(*image.change);
  }
  if (moved != 0) {
    for (const pugi::xml_node label : ElementsNamed(root, "StageLabel"))
      DropOmePosition(label, "", moved, warnings);
    for (const pugi::xml_node field : ElementsNamed(root, "WellSample"))
      DropOmePosition(field, "Position", moved, warnings);
  }
  const PageChange& first_page = *std::ranges::find_if(directories, is_there)->change;
  FollowOmeRois(root, *images, first_page, warnings);
  std::ranges::for_each(gone, RemoveElement);
  FollowOmeAnnotations(root, first_page, reduced, warnings);

  DropOmeReferences(root, defined);
  // The schema requires a manipulation, such as bleaching, to have an ROI.
  const std::vector<pugi::xml_node> manipulations = ElementsNamed(root, "MicrobeamManipulation");
  for (const pugi::xml_node manipulation : std::views::reverse(manipulations)) {
    if (ChildNamed(manipulation, "ROIRef").empty()) RemoveElement(manipulation);
  }
  if (!manipulations.empty()) DropOmeReferences(root, defined);
  return "";
}

}  // namespace

void FollowOme(std::string& xml, std::span<const DirectoryFate> directories,
               const std::vector<bool>* resliced, Warnings& warnings) {
  pugi::xml_document document;
  Warnings found;
  const std::string_view fault =
      ParseShallowXml(xml, document)
          ? FollowOmeDocument(document.document_element(), directories, resliced, found)
          : "it is damaged";
  if (fault.empty()) {
    xml = PrintXml(document);
    warnings.insert(warnings.end(), found.begin(), found.end());
  } else {
    xml.clear();
    warnings.push_back(std::string("the OME description was dropped: ").append(fault));
  }
}

}  // namespace sluice::codecs
