#include "codecs/exr/attributes.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "codecs/metadata/photo_change.h"
#include "codecs/metadata/xmp.h"
#include "common/base/text.h"

namespace sluice::codecs {
namespace {

// Those that place the picture and name its colours, which are no notes about it.
bool IsExrGeometry(std::string_view name) {
  return name == "dataWindow" || name == "displayWindow" || name.starts_with("screenWindow") ||
         name == "pixelAspectRatio" || name == "chromaticities" || name == "name" ||
         name == "xDensity";
}

bool IsOwnExrChannel(const std::string& name) {
  return !name.starts_with("extra.") && (name.size() > 1 || name.find_first_of("RGBYA") != 0);
}

struct ExrRule {
  std::string_view names;  // With spaces between them.
  Effects stale_after;
  const char* what;
};

constexpr ExrRule kExrRules[] = {
    {"worldToNDC originalDataWindow envmap sensorCenterOffset sensorAcquisitionRectangle "
     "ascFramingDecisionList",
     effect::kReframe | effect::kTurn, "projection and framing"},
    {"originalDataWindow sensorPhotositePitch sensorAcquisitionRectangle ascFramingDecisionList",
     effect::kResize, "projection and framing"},
    {"whiteLuminance", effect::kLevels, "luminance of white"},
    {"oiio:SHA-1 oiio:ConstantColor oiio:AverageColor", effect::kPicture, "summary of the pixels"}};

// Both windows keep their places in the scene. Where they were one, they still are.
void FollowExrWindows(ExrHeader& header, const PageChange& change) {
  const ExrWindow data = ExrWindow::Of(ExrAttributeIn(header, "dataWindow"));
  const ExrWindow display = ExrWindow::Of(ExrAttributeIn(header, "displayWindow"));
  const auto& [x, y, z] = change.coordinates;
  const auto scaled = [](double length, const LinearMap& map) {
    constexpr double kFarthest = 1 << 29;  // Readers refuse windows past 2^30.
    return std::llround(std::clamp(length / map.scale, -kFarthest, kFarthest));
  };
  ExrWindow shown{scaled(static_cast<double>(display.x), x),
                  scaled(static_cast<double>(display.y), y),
                  std::max(scaled(static_cast<double>(display.width), x), 1LL),
                  std::max(scaled(static_cast<double>(display.height), y), 1LL)};
  ExrWindow held{scaled(static_cast<double>(data.x) + x.offset, x),
                 scaled(static_cast<double>(data.y) + y.offset, y), change.SideAlong(0),
                 change.SideAlong(1)};
  // The parts of a file share one display window.
  if (data == display && change.all_pages != nullptr && change.all_pages->size() == 1) {
    held = shown = {shown.x, shown.y, held.width, held.height};
  }
  // A turn is that of the display window, which takes the data with it.
  if (change.MirrorAlong(0).scale < 0) held.x = 2 * shown.x + shown.width - held.x - held.width;
  if (change.MirrorAlong(1).scale < 0) held.y = 2 * shown.y + shown.height - held.y - held.height;
  if (change.exchanges_sides()) {
    for (ExrWindow* it : {&held, &shown}) *it = {it->y, it->x, it->height, it->width};
    // The writer makes these anew, of the page's resolution.
    header.erase("pixelAspectRatio");
    header.erase("xDensity");
  }
  header["dataWindow"] = held.AsAttribute();
  header["displayWindow"] = shown.AsAttribute();
}

// A file's readers know colours and alpha by their names, so those go by their places in the
// result.
std::vector<std::string> FollowExrChannels(const std::vector<std::string>& before,
                                           const PageChange& change, Warnings& warnings) {
  const auto is_alpha = [](int channel, const Shape& shape, const ChannelLayout& layout) {
    return layout.alpha && channel == shape.channels - 1;
  };
  std::vector<std::string> names = UsualExrChannels(change.to.channels, change.layout);
  const int rgb = names.front() == "R" ? 3 : 0;
  for (int channel = 0; channel < change.to.channels; ++channel) {
    const std::optional<int> source = change.ChannelInInput(channel);
    if (!source || *source >= std::ssize(before)) continue;
    const std::string& name = before[*source];
    const bool was_alpha = is_alpha(*source, change.from, change.source_layout);
    const bool was_colour =
        *source < change.source_layout.colours && (change.source_layout.colours > 1 || name == "Y");
    const bool recoloured = (was_colour || channel < rgb) && change.changes_colours();
    const bool fits = was_alpha == is_alpha(channel, change.to, change.layout) && !recoloured;
    if (fits && std::ranges::count(names, name) == 0) {
      names[channel] = name;
    } else if (!fits && IsOwnExrChannel(name)) {
      WarnOnce(warnings, "some of the OpenEXR's channel names were dropped: the channels changed");
    }
  }
  return names;
}

}  // namespace

std::vector<std::string> UsualExrChannels(int channels, const ChannelLayout& layout) {
  const int opaque = channels - (layout.alpha ? 1 : 0);
  const bool rgb = layout.colours == 3 || (opaque == 3 && !layout.known_extras);
  std::vector<std::string> names{"Y"};
  if (rgb) names = {"R", "G", "B"};
  // A file lists its channels by name, which must keep their order.
  const std::size_t digits = std::to_string(opaque - 1).size();
  while (std::ssize(names) < opaque)
    names.push_back(std::format("extra.{:0{}}", names.size(), digits));
  if (layout.alpha) names.emplace_back("A");
  return names;
}

std::size_t ExrAttributes::bytes() const {
  constexpr std::size_t kEntryBytes = 256;
  std::size_t sum = kEntryBytes * (header.size() + channels.size());
  for (const auto& [name, attribute] : header) sum += attribute.value.size();
  return sum;
}

void ExrAttributes::Remove(const Strip& strip) {
  std::erase_if(header, [&](const auto& entry) {
    const std::string name = Lower(entry.first);
    const bool place = NamesPlace(name) || name.ends_with("xmp") || name.ends_with("exif");
    const bool needed = IsExrGeometry(entry.first) || name.ends_with("view") ||
                        name == "idmanifest" || name.starts_with("cryptomatte/");
    return (strip.exif && !needed) || (strip.gps && place) ||
           (strip.icc && (name == "chromaticities" || name == "adoptedneutral" ||
                          name.ends_with("colorspace") || name == "colorinteropid"));
  });
}

void ExrAttributes::Follow(const PageChange& change, Warnings& warnings) {
  if (change.moves()) FollowExrWindows(header, change);
  for (const auto& [names, stale_after, what] : kExrRules) {
    const Effects effects = EffectsOf(change) & stale_after;
    for (const std::string_view name : Split(names, ' ')) {
      if (effects == 0 || header.erase(std::string(name)) == 0) continue;
      WarnOnce(warnings, std::format("the OpenEXR's {} was dropped: {}", what, CauseOf(effects)));
    }
  }
  if (const Effects effects = EffectsOf(change) & (effect::kFilter | effect::kResize);
      effects != 0) {
    const auto is_matte = [](const auto& entry) { return entry.first.starts_with("cryptomatte/"); };
    if (std::erase_if(header, is_matte) > 0) {
      warnings.push_back(
          std::format("the Cryptomatte no longer names its objects: {}", CauseOf(effects)));
    }
  }
  if (change.reorders_colours() && header.erase("chromaticities") > 0) {
    warnings.emplace_back("the OpenEXR's chromaticities were dropped: the channels changed");
  }
  if (change.changes_channels()) channels = FollowExrChannels(channels, change, warnings);
}

void ExrAttributes::WarnOfLoss(const FormatInfo& written, Warnings& warnings) const {
  const auto warn = [&](bool present, std::string_view what) {
    if (present) warnings.push_back(NotWritten(what, written));
  };
  warn(ExrAttributeIn(header, "dataWindow").value != ExrAttributeIn(header, "displayWindow").value,
       "OpenEXR's display window");
  warn(std::ranges::any_of(header, [](const auto& entry) { return !IsExrGeometry(entry.first); }),
       "OpenEXR's list of attributes");
  warn(channels.size() > 1 && std::ranges::any_of(channels, IsOwnExrChannel),
       "OpenEXR's list of channel names");
}

}  // namespace sluice::codecs
