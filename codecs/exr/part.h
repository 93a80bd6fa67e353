#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/exr/header.h"

namespace sluice::codecs {

struct ExrChannel {
  std::string name;
  SampleType type = SampleType::kF32;
  int step_x = 1;  // The pixels from one of its samples to the next.
  int step_y = 1;
  int place = 0;  // Among a pixel's channels.

  [[nodiscard]] bool sparse() const { return step_x > 1 || step_y > 1; }
};

// One picture of an OpenEXR file, which is a page.
struct ExrPart {
  ExrHeader header;
  std::vector<ExrChannel> channels;  // In the file's order, which is that of their names.
  bool chroma = false;               // Its colours are stored as Y, RY and BY.
  PageInfo page;
};

// A page is f32, unless `options` keep its type and all its channels have the same one.
std::vector<ExrPart> ReadExrParts(std::span<const std::byte> file, const ProbeOptions& options);

}  // namespace sluice::codecs
