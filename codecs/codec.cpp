#include "codecs/codec.h"

#include <algorithm>
#include <format>
#include <thread>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "common/base/arithmetic.h"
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
  metadata.premultiplied = page.premultiplied;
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

bool IsLossless(const Page& page, const EncodeOptions& options) {
  if (options.quality) return options.quality == 100;
  // Deeper samples are often measurements, unless a lossy file held them.
  const bool bare = page.metadata.format == nullptr;
  return page.metadata.lossless || (bare && page.pixels.shape.type != SampleType::kU8);
}

void ThrowIfCancelled(const Control& control) {
  if (control.cancelled && control.cancelled()) {
    throw Error(Reason::kUnavailable, "the image was cancelled");
  }
}

void ForEachPart(const Control& control, std::size_t count,
                 const std::function<void(std::size_t)>& body) {
  const auto checked = [&, caller = std::this_thread::get_id()](std::size_t part) {
    if (std::this_thread::get_id() == caller) ThrowIfCancelled(control);
    body(part);
  };
  if (control.parallel_for && count > 1) return control.parallel_for(count, checked);
  for (std::size_t part = 0; part < count; ++part) checked(part);
}

std::span<std::byte> OpenGap(Encoded& file, std::size_t at, std::size_t count,
                             std::span<std::byte> room) {
  if (file.bytes.size() + count > room.size()) {
    file.bytes.insert(file.bytes.begin() + static_cast<std::ptrdiff_t>(at), count, 0);
    return std::as_writable_bytes(std::span(file.bytes)).subspan(at, count);
  }
  const std::span rest = std::as_bytes(std::span(file.bytes));
  std::ranges::copy(rest.first(at), room.data());
  std::ranges::copy(rest.subspan(at), room.data() + at + count);
  file.in_room = room.first(rest.size() + count);
  file.bytes = {};
  return room.subspan(at, count);
}

void ForEachStretch(const Control& control, std::size_t count,
                    const std::function<void(std::size_t, std::size_t)>& body) {
  constexpr std::size_t kSamples = 1 << 20;
  ForEachPart(control, DivideUp(count, kSamples), [&](std::size_t part) {
    body(part * kSamples, std::min(kSamples, count - part * kSamples));
  });
}

void WriteInOrder(const Control& control, std::size_t count,
                  const std::function<void(std::size_t, std::vector<std::uint8_t>&)>& make,
                  const std::function<void(std::span<const std::uint8_t>)>& append) {
  constexpr std::size_t kHeldAtOnce = 64;
  std::vector<std::vector<std::uint8_t>> made(std::min(count, kHeldAtOnce));
  for (std::size_t first = 0; first < count; first += made.size()) {
    const std::span parts = std::span(made).first(std::min(made.size(), count - first));
    ForEachPart(control, parts.size(), [&](std::size_t i) {
      parts[i].clear();
      make(first + i, parts[i]);
    });
    for (const std::vector<std::uint8_t>& part : parts) append(part);
  }
}

}  // namespace sluice::codecs
