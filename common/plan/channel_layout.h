#pragma once

#include "sluice/image.h"

namespace sluice {

// What a mask holds for a pixel that has data.
constexpr float MaskValue(SampleType type) {
  if (type == SampleType::kU8) return 255;
  return type == SampleType::kU16 ? 65535 : 1;
}

// What an image's channels mean: first the colours, then any extra channels, and last perhaps
// alpha. Colour is always in the order R, G, B or C, M, Y, K.
struct ChannelLayout {
  int colours = 1;  // Grey, RGB or CMYK, in which 0 is no ink.
  bool alpha = false;
  // Whether the channels between colours and alpha are known to be no colours. Otherwise three
  // channels are shown as RGB, whatever a file calls them.
  bool known_extras = false;
  // The alpha is a mask: it only says which pixels hold data, so no filter blurs it.
  bool mask = false;

  // The layout of pixels that do not state one.
  static constexpr ChannelLayout Usual(int channels) {
    return {channels == 3 || channels == 4 ? 3 : 1, channels == 2 || channels == 4};
  }
  [[nodiscard]] constexpr bool cmyk() const { return colours == 4; }

  // The colours of a picture with these channels, or zero where they are no picture. Three that do
  // not say what they are count as RGB.
  [[nodiscard]] constexpr int ColoursAmong(int channels) const {
    const int opaque = channels - (alpha ? 1 : 0);
    if (colours > 1 || opaque == 1 || known_extras) return colours;
    return opaque == 3 ? 3 : 0;
  }
  // The layout of a picture whose colours became `count` others, which leaves it `channels`.
  [[nodiscard]] constexpr ChannelLayout WithColours(int count, int channels) const {
    return {count, alpha, channels > count + (alpha ? 1 : 0), mask};
  }

  bool operator==(const ChannelLayout&) const = default;
};

}  // namespace sluice
