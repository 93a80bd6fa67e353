#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codecs/metadata/page_change.h"
#include "common/formats/format_info.h"

// A page's change in the terms of EXIF and XMP, which say many of the same things.
namespace sluice::codecs {

// What can make a field false. The tables of fields give each a set of these.
using Effects = unsigned;
namespace effect {
constexpr Effects kAlways = 1 << 0;  // For what no result has, such as a video.
constexpr Effects kCrop = 1 << 1;
constexpr Effects kResize = 1 << 2;
constexpr Effects kTurn = 1 << 3;  // A flip is one too.
constexpr Effects kOtherColours = 1 << 4;
constexpr Effects kChannels = 1 << 5;
constexpr Effects kType = 1 << 6;
constexpr Effects kLevels = 1 << 7;
constexpr Effects kFilter = 1 << 8;  // The samples were computed, and not only copied.
constexpr Effects kFormat = 1 << 9;
constexpr Effects kProfile = 1 << 10;  // The colour profile is gone.
constexpr Effects kMosaic = 1 << 11;   // A single channel, which may be a sensor's, has moved.
constexpr Effects kPad = 1 << 12;
constexpr Effects kUpright = 1 << 13;    // The orientation is 1, whether or not a pixel moved.
constexpr Effects kConverted = 1 << 14;  // To another colour space.

constexpr Effects kReframe = kCrop | kPad;
constexpr Effects kMove = kReframe | kResize | kTurn;
constexpr Effects kColours = kOtherColours | kConverted;
constexpr Effects kValues = kChannels | kType | kLevels | kConverted;
constexpr Effects kPicture = kMove | kValues | kFilter;
constexpr Effects kFile = kPicture | kFormat;
}  // namespace effect

Effects EffectsOf(const PageChange& change);

// The first of `effects` as the second part of a warning, such as "the picture was cropped".
std::string_view CauseOf(Effects effects);
// Likewise, why the input's colour space does not fit a result with other colours.
std::string ColoursCause(const PageChange& change);

// A rectangle in fractions of a picture's sides, from its top left. A point has no size.
struct PictureArea {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

struct PhotoChange : PageChange {
  Effects effects = 0;
  const FormatInfo* format = nullptr;  // Of the result.
  int colours = 3;                     // That a viewer finds in the result: 1, 3 or 4.
  bool indexed = false;                // The result has a palette.
  bool srgb = false;                   // The colours were converted, and to sRGB.
  int orientation = 1;                 // Of the input.

  [[nodiscard]] bool Has(Effects any) const { return (effects & any) != 0; }
  // Whether the result is displayed otherwise than the input, and not only stored otherwise.
  [[nodiscard]] bool turns_display() const { return upright && turn != orientation; }

  // What the result shows of an area. Nothing where its centre was cut off.
  [[nodiscard]] std::optional<PictureArea> FollowArea(const PictureArea& area) const;
  // A subject is the pixel at its centre, and then perhaps a diameter, or a width and a height.
  [[nodiscard]] std::optional<std::vector<double>> FollowSubject(std::vector<double> subject) const;
  // The factors for the pixels in a unit of the sensor, across and down the input. They count the
  // pixels of the size that the metadata states, which an earlier resize may have left behind.
  [[nodiscard]] std::array<double, 2> FocalPlaneFactors(double stated_width,
                                                        double stated_height) const;
  // How much longer a lens must be to take just what the result shows, by the diagonals.
  [[nodiscard]] double CropFactor() const;
};

}  // namespace sluice::codecs
