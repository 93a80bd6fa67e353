#include "codecs/png/frames.h"

#include <algorithm>
#include <cmath>

#include "codecs/support/file_view.h"
#include "common/formats/format_table.h"

namespace sluice::codecs {
namespace {

PngFrame ReadFrameControl(const FileView& control, const FileView& header) {
  const std::uint64_t width = control.BigEndian(4, 4);
  const std::uint64_t height = control.BigEndian(8, 4);
  const std::uint32_t x = control.BigEndian(12, 4);
  const std::uint32_t y = control.BigEndian(16, 4);
  const std::uint32_t disposal = control.BigEndian(24, 1);
  if (x + width > header.BigEndian(0, 4) || y + height > header.BigEndian(4, 4) || disposal > 2) {
    throw Corrupt(formats::kPng, "one of its frames does not fit the picture");
  }
  const std::uint32_t below = control.BigEndian(22, 2);
  return {.patch = {.pixels = {.shape = {static_cast<int>(width), static_cast<int>(height)}},
                    .x = static_cast<int>(x),
                    .y = static_cast<int>(y),
                    .blends = control.BigEndian(25, 1) != 0,
                    .disposal = static_cast<FrameCanvas::Disposal>(disposal)},
          .milliseconds = 1000.0 * control.BigEndian(20, 2) / (below == 0 ? 100 : below)};
}

}  // namespace

std::string PngFrame::AsFile(const PngFile& file) const {
  const Shape& shape = patch.pixels.shape;
  std::string still = "\x89PNG\r\n\x1a\n";
  still += MakePngChunk("IHDR",
                        PngNumber(shape.width) + PngNumber(shape.height) + file.header.substr(8));
  if (!file.palette.empty()) still += MakePngChunk("PLTE", file.palette);
  if (!file.transparency.empty()) still += MakePngChunk("tRNS", file.transparency);
  for (const std::string_view part : data) still += MakePngChunk("IDAT", part);
  return still + MakePngChunk("IEND", "");
}

PngAnimation::PngAnimation(const PngFile& file) {
  const auto control = std::ranges::find(file.others, "acTL", &PngChunkView::name);
  if (control == file.others.end()) return;
  const auto sound = [](const PngChunkView& chunk) {
    if (!chunk.IsSound()) throw Corrupt(formats::kPng, "one of its frames is damaged or cut short");
    return chunk.data();
  };
  const FileView counts(sound(*control), formats::kPng);
  plays = counts.BigEndian(4, 4);
  std::uint32_t sequence = 0;
  for (const PngChunkView& chunk : file.others) {
    if (chunk.name() != "fcTL" && chunk.name() != "fdAT") continue;
    const FileView fields(sound(chunk), formats::kPng);
    if (fields.BigEndian(0, 4) != sequence++ || (chunk.name() == "fdAT" && frames.empty())) {
      throw Corrupt(formats::kPng, "its frames are out of order");
    }
    if (chunk.name() == "fdAT") {
      frames.back().data.push_back(chunk.data().substr(4));
      continue;
    }
    frames.push_back(ReadFrameControl(fields, {file.header, formats::kPng}));
    // The still picture is a frame only where a frame's control chunk precedes it.
    if (frames.size() > 1 || chunk.bytes.data() > file.pixels.front().bytes.data()) continue;
    for (const PngChunkView& part : file.pixels) frames.back().data.push_back(sound(part));
  }
  if (frames.size() < counts.BigEndian(0, 4)) throw CutShort(formats::kPng);
}

std::string AnimationControlChunk(std::span<const Page> pages) {
  return MakePngChunk("acTL", PngNumber(pages.size()) + PngNumber(TimingOf(pages.front()).plays));
}

std::string FrameControlChunk(std::uint32_t sequence, const Page& page) {
  // The delay is a fraction of two 16-bit numbers. Sixty thousandths hold the usual rates of video.
  const double seconds = std::min(TimingOf(page).milliseconds / 1000, 65535.0);
  const double below = seconds <= 1 ? 60'000 : (seconds <= 65 ? 1000 : 1);
  return MakePngChunk(
      "fcTL", PngNumber(sequence) + PngNumber(page.pixels.shape.width) +
                  PngNumber(page.pixels.shape.height) + PngNumber(0) + PngNumber(0) +
                  NumberBytes(std::llround(seconds * below), 2, std::endian::big) +
                  NumberBytes(std::llround(below), 2, std::endian::big) + std::string(2, '\0'));
}

}  // namespace sluice::codecs
