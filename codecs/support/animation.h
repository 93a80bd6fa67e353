#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codecs/codecs.h"

// What the formats that have animations share. Each frame is a page that holds the whole picture
// as it is then shown, since a filter must see a changed patch among its neighbours.
namespace sluice::codecs {

// Describes `count` frames like the one page of `still`, or that page where there is no other.
FileInfo WithFrames(FileInfo still, std::size_t count, const ProbeOptions& options);

// Ends the decoding of a file of `count` frames, whose metadata is in the first page. Gives each
// page its timing and what says how it is displayed, or warns that only the first frame was read.
void FinishFrames(std::span<Page> pages, std::size_t count, std::span<const double> milliseconds,
                  std::uint32_t plays, Warnings& warnings);

// When each frame starts, and then when the last one ends, in whole milliseconds. Rounding these,
// and not the durations, keeps the animation its length.
std::vector<std::int64_t> FrameStarts(std::span<const Page> pages);
inline FrameTiming TimingOf(const Page& page) {
  return page.metadata.timing.value_or(FrameTiming{});
}

// Builds the frames of a format that stores only the patches which change. For u8 and u16.
class FrameCanvas {
 public:
  // What becomes of a patch's area when its frame has been shown.
  enum class Disposal { kKeep, kClear, kRestore };

  struct Patch {
    ConstImageView pixels;  // With the canvas's channels, and within it.
    int x = 0;
    int y = 0;
    bool blends = false;  // It lies over the canvas by its alpha. Otherwise it replaces that area.
    Disposal disposal = Disposal::kKeep;
  };

  // It starts transparent, or black where it has no alpha.
  explicit FrameCanvas(const Shape& shape) : shape_(shape), canvas_(shape.bytes()) {}

  // Fills `frame`, which has the canvas's shape, or lacks only its alpha.
  void Show(const Patch& patch, ImageView frame);

 private:
  Shape shape_;
  std::vector<std::byte> canvas_;
};

}  // namespace sluice::codecs
