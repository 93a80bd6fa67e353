#pragma once

#include <array>
#include <functional>
#include <source_location>
#include <string_view>

#include "sluice/status.h"

// What must hold for any input to Sluice's parsers. Each target returns whether its input was
// accepted, and throws where a property is broken.
namespace sluice::fuzz {

// A step a line.
bool Steps(std::string_view text);
bool KernelFile(std::string_view text);
// A card a line.
bool FitsHeaderCards(std::string_view text);
bool ImageFile(std::string_view input);
bool DeviceDecoders(std::string_view input);
bool ExifBlock(std::string_view input);
bool XmpText(std::string_view input);
bool OmeText(std::string_view input);
bool ShapedText(std::string_view input);
// The description, a zero, the count of the binary items, a byte for the length of each, and they.
bool ImageJTags(std::string_view input);
// GDAL's items, a zero, and GeoTIFF's pixel scale, tie point and keys.
bool MapTags(std::string_view input);

struct Target {
  std::string_view name;  // Also that of its folder of seeds.
  bool (*run)(std::string_view input);
};

constexpr std::array kTargets{
    Target{"steps", Steps},           Target{"kernel", KernelFile}, Target{"image", ImageFile},
    Target{"device", DeviceDecoders}, Target{"exif", ExifBlock},    Target{"xmp", XmpText},
    Target{"fits", FitsHeaderCards},  Target{"ome", OmeText},       Target{"shaped", ShapedText},
    Target{"imagej", ImageJTags},     Target{"map", MapTags}};

// Throws std::logic_error, which names the caller's line.
void Require(bool holds, std::string_view detail = "",
             std::source_location where = std::source_location::current());

// Whether `action` ends without an Error. One that it throws must be for one of `reasons`, and fit
// for a log: a short line of printable text.
bool Accepts(std::initializer_list<Reason> reasons, const std::function<void()>& action);

}  // namespace sluice::fuzz
