#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "codecs/metadata/colour_space.h"
#include "codecs/metadata/page_change.h"
#include "codecs/support/warnings.h"
#include "common/plan/channel_layout.h"
#include "sluice/recipe.h"

namespace sluice::codecs {

// Pixels an inch, across and down. Unless it is absolute, only the ratio of the two has a meaning.
struct Resolution {
  double x = 0;
  double y = 0;
  bool absolute = true;

  static constexpr double kMetresInInch = 0.0254;
  static Resolution PerMetre(double across, double down) {
    return {across * kMetresInInch, down * kMetresInInch};
  }
  // `x` or `y` as whole pixels a metre.
  static std::uint32_t InMetres(double density) {
    return static_cast<std::uint32_t>(std::lround(std::clamp(density / kMetresInInch, 1.0, 2e9)));
  }
};

// Each part is from 0 to 65535.
struct PaletteEntry {
  std::uint16_t red = 0;
  std::uint16_t green = 0;
  std::uint16_t blue = 0;
  std::uint16_t alpha = 65535;

  bool operator==(const PaletteEntry&) const = default;
};

// How a frame of an animation is played.
struct FrameTiming {
  double milliseconds = 0;
  std::uint32_t plays = 0;  // Of the whole animation. Zero is for ever.
};

// The metadata of a page that only a file of its own format can hold, such as a FITS header. A
// format that has any defines a subclass in its folder.
class NativeMetadata {
 public:
  virtual ~NativeMetadata() = default;

  [[nodiscard]] virtual const FormatInfo& format() const = 0;
  [[nodiscard]] virtual std::unique_ptr<NativeMetadata> Clone() const = 0;
  // About what it holds in memory.
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  // The colour space that it gives the page, in place of any that a profile or the EXIF states.
  [[nodiscard]] virtual std::optional<StatedColours> colour_space() const { return std::nullopt; }
  // Whether it gives the channels coordinates, so that even one of them needs its axis.
  [[nodiscard]] virtual bool describes_channel_axes() const { return false; }

  // Removes the parts that belong with what the user asked to strip.
  virtual void Remove(const Strip& strip) = 0;
  // For a result in the same format: makes every part true of it, or warns of the part.
  virtual void Follow(const PageChange& change, Warnings& warnings) = 0;
  // For a result in another format: warns of each part that a user would miss.
  virtual void WarnOfLoss(const FormatInfo& written, Warnings& warnings) const = 0;
};

// Gives `Native` the members that follow from its format and its type. By default its parts stay
// true after any change.
template <class Native, const FormatInfo& kFormat>
class NativeMetadataOf : public NativeMetadata {
 public:
  [[nodiscard]] const FormatInfo& format() const override { return kFormat; }
  [[nodiscard]] std::unique_ptr<NativeMetadata> Clone() const override {
    return std::make_unique<Native>(static_cast<const Native&>(*this));
  }
  void Follow(const PageChange& /*change*/, Warnings& /*warnings*/) override {}

 private:
  friend Native;
  NativeMetadataOf() = default;
};

// All that a page of a file says besides its pixels. Raw pixels have the empty one.
struct Metadata {
  std::vector<std::uint8_t> exif;
  std::vector<std::uint8_t> icc;
  std::vector<std::uint8_t> xmp;
  // The reader made `icc` of what the file says in numbers, which its native part holds.
  bool implied_profile = false;
  bool linear = false;    // Its samples are linear light, though it has no place to say so.
  int orientation = 1;    // As EXIF numbers it.
  bool lossless = false;  // The file was. A format that can be either then stays lossless.
  std::optional<ChannelLayout> layout;
  // The axes of an array or a cube besides height and width. Their product is the channels.
  std::vector<int> channel_axes;
  std::optional<Resolution> resolution;
  std::optional<FrameTiming> timing;
  std::optional<float> nodata;
  std::optional<double> exact_nodata;  // The same in all its digits, for i32, u32 and f64 samples.
  int maximum = 0;                     // As in ImageKind.
  std::vector<PaletteEntry> palette;   // Where it is not empty, the first channel holds indices.
  bool zero_is_white = false;
  bool premultiplied = false;                    // As in PageInfo.
  std::shared_ptr<const NativeMetadata> native;  // May be null.
  const FormatInfo* format = nullptr;            // Of the file. Null for raw pixels.

  // About what it holds in memory.
  [[nodiscard]] std::size_t bytes() const {
    return exif.size() + icc.size() + xmp.size() + palette.size() * sizeof(PaletteEntry) +
           (native ? native->bytes() : 0);
  }
  [[nodiscard]] ChannelLayout LayoutOf(const Shape& shape) const {
    return layout.value_or(ChannelLayout::Usual(shape.channels));
  }
  // The native part if it is a `Native`, or else an empty one.
  template <class Native>
  [[nodiscard]] const Native& NativeAs() const {
    static const Native none;
    const auto* found = dynamic_cast<const Native*>(native.get());
    return found != nullptr ? *found : none;
  }
};

// What decoding one page gives besides its pixels.
struct Decoded {
  Metadata metadata;
  Warnings warnings;
};

}  // namespace sluice::codecs
