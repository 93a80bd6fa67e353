#include "codecs/metadata/xmp.h"

#include "codecs/metadata/markup.h"
#include "codecs/support/file_view.h"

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

}  // namespace

void UpdateXmp(std::vector<std::uint8_t>& xmp, const Resizing& resizing) {
  if (xmp.empty()) return;
  std::string xml(AsText(xmp));
  EraseBetween(xml, "<xmp:Thumbnails>", "</xmp:Thumbnails>");
  EraseBetween(xml, "<xap:Thumbnails>", "</xap:Thumbnails>");
  if (resizing.changes()) SetXmpSize(xml, resizing.to.width, resizing.to.height);
  xmp = AsBytes(xml);
}

void MarkXmpUpright(std::vector<std::uint8_t>& xmp) {
  std::string xml(AsText(xmp));
  SetValues(xml, "tiff:Orientation", "1");
  xmp = AsBytes(xml);
}

}  // namespace sluice::codecs
