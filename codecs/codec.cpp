#include "codecs/codec.h"

#include <algorithm>
#include <format>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "sluice/status.h"

namespace sluice::codecs {

const Codec& CodecOf(const FormatInfo& format) {
  const auto* found = std::ranges::find(kCodecs, &format, &Codec::format);
  if (found != kCodecs.end()) return *found;
  throw Error(Reason::kInternal, std::format("{} has no codec", format.title));
}

void DescribeAsRgb(PageInfo& page) {
  if (!page.layout.cmyk()) return;
  page.layout.colours = 3;
  --page.shape.channels;
}

void CompleteMetadata(Metadata& metadata, const PageInfo& page) {
  metadata.layout = page.layout;
  metadata.nodata = page.nodata;
  metadata.maximum = page.maximum;
  metadata.orientation = page.orientation;
  const Resolution stated = metadata.resolution.value_or(Resolution{});
  const bool says_something =
      stated.x > 0 && stated.y > 0 && (stated.absolute || stated.x != stated.y);
  if (!says_something) metadata.resolution = ExifResolution(metadata.exif);
}

void CheckBuffer(ImageView pixels, const Shape& found) {
  if (pixels.shape != found) {
    throw Error(Reason::kInternal, "the buffer does not have the shape of the file's pixels");
  }
}

bool CheckBufferAsksForRgb(ImageView pixels, const PageInfo& found) {
  if (pixels.shape == found.shape) return false;
  PageInfo rgb = found;
  DescribeAsRgb(rgb);
  CheckBuffer(pixels, rgb.shape);
  return true;
}

void ThrowIfCancelled(const Cancelled& cancelled) {
  if (cancelled && cancelled()) throw Error(Reason::kUnavailable, "the image was cancelled");
}

}  // namespace sluice::codecs
