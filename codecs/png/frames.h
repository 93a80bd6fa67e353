#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codecs/png/file.h"
#include "codecs/support/animation.h"

// The chunks that make a PNG an animation (APNG).
namespace sluice::codecs {

struct PngFrame {
  FrameCanvas::Patch patch;  // Its shape has only the sides, and it has no pixels yet.
  double milliseconds = 0;
  std::vector<std::string_view> data;  // The parts of its zlib stream.

  // The patch as a still PNG.
  [[nodiscard]] std::string AsFile(const PngFile& file) const;
};

// Borrows the file. It has no frames where the file is a still picture.
struct PngAnimation {
  // Throws kCorruptFile where a frame is damaged or missing.
  explicit PngAnimation(const PngFile& file);

  std::vector<PngFrame> frames;
  std::uint32_t plays = 0;
};

std::string AnimationControlChunk(std::span<const Page> pages);
// For a frame that replaces the whole picture.
std::string FrameControlChunk(std::uint32_t sequence, const Page& page);

}  // namespace sluice::codecs
