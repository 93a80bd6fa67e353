#include "codecs/tiff/resolution.h"

#include <tiff.h>

#include <tuple>
#include <utility>

#include "codecs/metadata/exif.h"

namespace sluice::codecs {

bool HasMicroscopeResolution(const Directory& tags) {
  const std::optional<Resolution> resolution = ResolutionIn(tags);
  const bool metric = NumberIn(tags, TIFFTAG_RESOLUTIONUNIT, 0) == RESUNIT_CENTIMETER;
  // Film is scanned at up to 9600 dpi.
  return resolution && resolution->absolute && resolution->x >= (metric ? 2540 : 10'000);
}

bool HasCanvasPosition(const Directory& tags) {
  return NumberIn(tags, TIFFTAG_XPOSITION, 0) + NumberIn(tags, TIFFTAG_YPOSITION, 0) != 0;
}

void FollowResolution(Directory& tags, const PageChange& change, bool calibrated,
                      Warnings& warnings) {
  for (const auto& [resolution, position, map] :
       {std::tuple(TIFFTAG_XRESOLUTION, TIFFTAG_XPOSITION, change.coordinates.x),
        {TIFFTAG_YRESOLUTION, TIFFTAG_YPOSITION, change.coordinates.y}}) {
    const double before = NumberIn(tags, resolution, 0);
    const double now = calibrated ? before / map.scale : before;
    if (now != before) tags[resolution] = Tag::Fraction(now);
    if (map == LinearMap{} || !tags.contains(position)) continue;
    // Programs that stitch panoramas take the position in pixels, on a canvas that is resized too.
    const double pixels = (tags[position].Number() * before + map.offset) / map.scale;
    if (now > 0 && pixels >= 0) {
      tags[position] = Tag::Fraction(pixels / now);
    } else {
      tags.erase(position);
      WarnOnce(warnings, "the TIFF's position on its canvas was dropped: it cannot be moved");
    }
  }
  if (change.exchanges_sides() && ResolutionIn(tags)) {
    std::swap(tags[TIFFTAG_XRESOLUTION], tags[TIFFTAG_YRESOLUTION]);
  }
  if (change.turns() && HasCanvasPosition(tags)) {
    tags.erase(TIFFTAG_XPOSITION);
    tags.erase(TIFFTAG_YPOSITION);
    WarnOnce(warnings, "the TIFF's position on its canvas was dropped: the picture was turned");
  }
}

}  // namespace sluice::codecs
