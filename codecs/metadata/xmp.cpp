#include "codecs/metadata/xmp.h"

#include "codecs/metadata/markup.h"
#include "codecs/support/file_view.h"
#include "common/plan/geometry.h"

namespace sluice::codecs {
namespace {

void SetXmpSize(std::string& xml, int width, int height) {
  for (const char* name : {"exif:PixelXDimension", "tiff:ImageWidth"}) {
    SetValues(xml, name, std::to_string(width));
  }
  for (const char* name : {"exif:PixelYDimension", "tiff:ImageLength"}) {
    SetValues(xml, name, std::to_string(height));
  }
}

// These place faces and other subjects in fractions of the whole picture, so they survive a resize.
void DropXmpRegions(std::string& xml, Warnings& warnings) {
  bool dropped = false;
  for (const char* name : {"mwg-rs:Regions", "MP:RegionInfo", "Iptc4xmpExt:ImageRegion"}) {
    dropped |= EraseNamed(xml, name);
  }
  if (dropped)
    warnings.emplace_back(
        "the XMP's faces and other regions were dropped: the picture was cropped");
}

void SetXmpChannels(std::string& xml, const PageChange& change) {
  SetValues(xml, "tiff:SamplesPerPixel", std::to_string(change.to.channels));
  EraseNamed(xml, "tiff:BitsPerSample");
  if (!change.changes_colours()) return;
  // Photoshop numbers grey, RGB and CMYK by their colours.
  SetValues(xml, "photoshop:ColorMode", std::to_string(change.layout.colours));
  for (const char* name : {"photoshop:ICCProfile", "tiff:PhotometricInterpretation",
                           "tiff:YCbCrSubSampling", "exif:ComponentsConfiguration"}) {
    EraseNamed(xml, name);
  }
}

}  // namespace

void UpdateXmp(std::vector<std::uint8_t>& xmp, const PageChange& change, Warnings& warnings) {
  if (xmp.empty()) return;
  std::string xml(AsText(xmp));
  EraseBetween(xml, "<xmp:Thumbnails>", "</xmp:Thumbnails>");
  EraseBetween(xml, "<xap:Thumbnails>", "</xap:Thumbnails>");
  if (change.moves()) SetXmpSize(xml, change.to.width, change.to.height);
  if (change.crops()) DropXmpRegions(xml, warnings);
  if (change.changes_channels()) SetXmpChannels(xml, change);
  xmp = AsBytes(xml);
}

void MarkXmpUpright(std::vector<std::uint8_t>& xmp, int orientation, const Shape& stored) {
  std::string xml(AsText(xmp));
  SetValues(xml, "tiff:Orientation", "1");
  if (ExchangesSides(orientation)) SetXmpSize(xml, stored.height, stored.width);
  xmp = AsBytes(xml);
}

}  // namespace sluice::codecs
