// The frames of a GIF, on its logical screen, as RGB, RGBA or indices. Where the standard leaves a
// choice, a still picture is the one that Pillow gives, and an animation the one that browsers
// show.

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "codecs/codec_table.h"
#include "codecs/gif/file.h"
#include "codecs/support/animation.h"
#include "codecs/support/pixels.h"
#include "codecs/support/refusals.h"

namespace sluice::codecs {
namespace {

using GifPalette = std::array<std::array<std::uint8_t, 4>, 256>;

// A frame that reaches past the screen makes it larger.
Shape ScreenShape(const GifFile& file, bool indices) {
  const GifFileType& gif = *file.get();
  const GifImageDesc& frame = gif.Image;
  if (frame.Width == 0 || frame.Height == 0)
    throw Corrupt(formats::kGif, "its first frame is empty");
  const int channels = file.transparent_index() == NO_TRANSPARENT_COLOR ? 3 : 4;
  return CheckedShape(formats::kGif, std::max(gif.SWidth, frame.Left + frame.Width),
                      std::max(gif.SHeight, frame.Top + frame.Height), indices ? 1 : channels,
                      SampleType::kU8);
}

// Null where the frame has no palette.
const ColorMapObject* ColourMapOf(const GifFile& file) {
  const GifFileType& gif = *file.get();
  return gif.Image.ColorMap != nullptr ? gif.Image.ColorMap : gif.SColorMap;
}

// An index past the end of the palette is black. Without any palette, an index is a level of grey.
GifPalette PaletteOf(const GifFile& file) {
  const ColorMapObject* map = ColourMapOf(file);
  GifPalette palette{};
  for (int index = 0; index < std::ssize(palette); ++index) {
    if (map == nullptr) {
      palette[index].fill(index);
    } else if (index < map->ColorCount) {
      palette[index] = {map->Colors[index].Red, map->Colors[index].Green, map->Colors[index].Blue};
    }
    palette[index][3] = index == file.transparent_index() ? 0 : 255;
  }
  return palette;
}

// It reaches as far as the transparent index.
std::vector<PaletteEntry> PaletteEntriesOf(const GifFile& file) {
  const auto widen = [](std::uint8_t part) -> std::uint16_t { return 257 * part; };
  std::vector<PaletteEntry> entries;
  for (const auto& [red, green, blue, alpha] : PaletteOf(file)) {
    entries.push_back({widen(red), widen(green), widen(blue), widen(alpha)});
  }
  entries.resize(std::max(ColourMapOf(file)->ColorCount, file.transparent_index() + 1));
  return entries;
}

// The frame's rows, in the order in which they are stored.
std::vector<int> StoredRows(const GifImageDesc& frame) {
  using Passes =
      std::vector<std::pair<int, int>>;  // Each is a first row, and the step to the next.
  const Passes passes = frame.Interlace ? Passes{{0, 8}, {4, 8}, {2, 4}, {1, 2}} : Passes{{0, 1}};
  std::vector<int> rows;
  for (const auto& [first, step] : passes) {
    for (int y = first; y < frame.Height; y += step) rows.push_back(y);
  }
  return rows;
}

// giflib makes up pixels for an LZW code that is not yet defined. So this follows the frame's codes
// beforehand, by the lengths of their strings alone, until they have covered the frame.
void CheckLzwCodes(const GifFile& file, const Control& control) {
  constexpr std::size_t kMaxCodes = 4096;
  const GifImageDesc& frame = file.get()->Image;
  const int clear = 1 << file.root_bits();
  // Each root is one pixel. The two codes after them clear the table and end the frame.
  std::vector<int> lengths(clear + 2, 1);
  int previous = 0;  // The length of the last string. Zero after the table is cleared.
  for (std::int64_t left = std::int64_t{frame.Width} * frame.Height; left > 0; left -= previous) {
    int code = 0;
    file.Check(DGifGetLZCodes(file.get(), &code));
    if (code == clear) {
      ThrowIfCancelled(control);
      lengths.resize(clear + 2);
      previous = 0;
      continue;
    }
    if (previous > 0 && lengths.size() < kMaxCodes) lengths.push_back(previous + 1);
    if (code < 0 || code >= std::ssize(lengths)) throw Corrupt(formats::kGif, kGifPixelDamage);
    previous = lengths[code];
  }
}

void ReadFrame(const GifFile& file, const Page& page, const Control& control) {
  const GifImageDesc& frame = file.get()->Image;
  const ImageView pixels = page.pixels;
  GifPalette palette = PaletteOf(file);
  if (page.indices) {
    for (int index = 0; index < std::ssize(palette); ++index) palette[index].fill(index);
  }
  const std::size_t channels = pixels.shape.channels;
  if (frame.Width != pixels.shape.width || frame.Height != pixels.shape.height) {
    // Around the frame the screen is transparent, or else has the palette's first colour.
    const auto& backdrop = palette.at(std::max(file.transparent_index(), 0));
    for (std::size_t i = 0; i < pixels.shape.pixels(); ++i)
      std::memcpy(pixels.data + i * channels, backdrop.data(), channels);
  }
  std::vector<GifPixelType> indices(frame.Width);
  for (const int y : StoredRows(frame)) {
    ThrowIfCancelled(control);
    file.Check(DGifGetLine(file.get(), indices.data(), frame.Width));
    std::byte* out =
        pixels.data + (frame.Top + y) * pixels.shape.row_bytes() + frame.Left * channels;
    for (const GifPixelType index : indices) {
      std::memcpy(out, palette[index].data(), channels);
      out += channels;
    }
  }
}

// Browsers clear to transparency, and the screen starts so.
FileInfo ProbeGifFrames(std::span<const std::byte> file, const ProbeOptions& options) {
  GifFile gif(file);
  Shape shape = ScreenShape(gif, /*indices=*/false);
  bool bare = gif.get()->Image.Width < shape.width || gif.get()->Image.Height < shape.height ||
              gif.disposal() == DISPOSE_PREVIOUS;
  std::size_t count = 0;
  do {
    options.CheckPageCount(++count);
    // The server's limits see only the screen.
    const GifImageDesc& frame = gif.get()->Image;
    if (std::size_t{1} * frame.Width * frame.Height > 4 * shape.pixels() + (1 << 16)) {
      throw Unsupported(formats::kGif, "a frame far larger than its screen");
    }
    bare |= gif.disposal() == DISPOSE_BACKGROUND;
  } while (gif.NextFrame());
  if (bare) shape.channels = 4;
  return WithFrames(OnePage(shape), count, options);
}

// Reads the frame's lines, and shows the part of them that lies on the screen.
void ShowGifFrame(const GifFile& file, FrameCanvas& canvas, ImageView screen,
                  const Control& control) {
  const GifImageDesc& frame = file.get()->Image;
  const int x = std::min(frame.Left, screen.shape.width);
  const int y = std::min(frame.Top, screen.shape.height - 1);
  const Shape shape{std::min(frame.Width, screen.shape.width - x),
                    std::clamp(screen.shape.height - frame.Top, 0, frame.Height), 4};
  const GifPalette palette = PaletteOf(file);
  std::vector<std::byte> patch(shape.bytes());
  std::vector<GifPixelType> indices(frame.Width);
  for (const int row : StoredRows(frame)) {
    ThrowIfCancelled(control);
    file.Check(DGifGetLine(file.get(), indices.data(), frame.Width));
    for (std::size_t i = 0; row < shape.height && i < shape.row_bytes(); i += 4) {
      std::memcpy(&patch[row * shape.row_bytes() + i], palette[indices[i / 4]].data(), 4);
    }
  }
  using enum FrameCanvas::Disposal;
  const auto kept = file.disposal() == DISPOSE_PREVIOUS ? kRestore : kKeep;
  canvas.Show({{patch.data(), shape},
               x,
               y,
               /*blends=*/true,
               file.disposal() == DISPOSE_BACKGROUND ? kClear : kept},
              screen);
}

// Returns how long each is shown.
std::vector<double> ReadGifFrames(std::span<const std::byte> file, std::span<Page> pages,
                                  const Control& control) {
  GifFile gif(file);
  const Shape& screen = pages.front().pixels.shape;
  FrameCanvas canvas({screen.width, screen.height, 4});
  std::vector<double> milliseconds;
  for (const Page& page : pages) {
    if (!milliseconds.empty() && !gif.FindFrame()) throw CutShort(formats::kGif);
    if (gif.get()->Image.Width == 0 || gif.get()->Image.Height == 0) {
      throw Corrupt(formats::kGif, "one of its frames is empty");
    }
    ShowGifFrame(gif, canvas, page.pixels, control);
    milliseconds.push_back(gif.milliseconds());
  }
  return milliseconds;
}

FileInfo ProbeGif(std::span<const std::byte> file, const ProbeOptions& options) {
  if (options.all_frames) {
    if (FileInfo info = ProbeGifFrames(file, options); info.pages.size() > 1) return info;
  }
  const GifFile gif(file);
  const bool indices = ColourMapOf(gif) != nullptr && options.KeepsIndices(PaletteKind::kColours);
  FileInfo info = OnePage(ScreenShape(gif, indices));
  info.pages.front().indices = indices;
  return info;
}

Warnings DecodeGif(std::span<const std::byte> file, std::span<Page> pages, const Control& control) {
  Page& page = pages.front();
  // One pass checks the whole file, and a second decodes it.
  GifFile whole(file);
  const bool still = pages.size() == 1;
  if (still) CheckBuffer(page.pixels, ScreenShape(whole, page.indices));
  CheckLzwCodes(whole, control);
  std::size_t count = 1;
  for (; whole.NextFrame(); ++count) {
    ThrowIfCancelled(control);
    if (!still) CheckLzwCodes(whole, control);
  }
  const GifFile first(file);
  if (still) ReadFrame(first, page, control);
  const auto milliseconds = still ? std::vector<double>() : ReadGifFrames(file, pages, control);

  Decoded decoded = whole.extensions();
  decoded.metadata.lossless = true;
  // A pixel is (aspect + 15) / 64 times as wide as it is high.
  if (const int aspect = whole.get()->AspectByte; aspect != 0) {
    decoded.metadata.resolution = Resolution{64, aspect + 15.0, /*absolute=*/false};
  }
  if (page.indices) decoded.metadata.palette = PaletteEntriesOf(first);
  page.metadata = std::move(decoded.metadata);
  FinishFrames(pages, count, milliseconds, whole.plays(), decoded.warnings);
  return decoded.warnings;
}

}  // namespace

const FormatReader kGifReader{ProbeGif, DecodeGif};

}  // namespace sluice::codecs
