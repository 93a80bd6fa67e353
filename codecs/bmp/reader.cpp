// Windows and OS/2 bitmaps. Where the format leaves a choice, the picture is Pillow's.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "codecs/bmp/header.h"
#include "codecs/codec_table.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// Such a palette is how a BMP stores plain grey.
bool IsGreyRamp(const BmpHeader& header) {
  std::uint16_t level = 0;
  return header.bits == 8 && std::ranges::all_of(header.palette, [&](const PaletteEntry& entry) {
           const std::uint16_t part = 257 * level++;
           return entry == PaletteEntry{part, part, part};
         });
}

Shape ShapeOfBmp(const BmpHeader& header, bool indices) {
  const auto is_grey = [](const PaletteEntry& entry) {
    return entry.red == entry.green && entry.green == entry.blue;
  };
  const auto is_wide = [](std::uint32_t mask) { return std::popcount(mask) > 8; };
  const int of_palette = indices || std::ranges::all_of(header.palette, is_grey) ? 1 : 3;
  return CheckedShape(
      formats::kBmp, header.width, header.height,
      header.palette.empty() ? std::ssize(header.masks) : of_palette,
      std::ranges::any_of(header.masks, is_wide) ? SampleType::kU16 : SampleType::kU8);
}

class BmpDecoder {
 public:
  BmpDecoder(const FileView& file, const BmpHeader& header, const Page& page,
             const Control& control)
      : file_(file), header_(header), pixels_(page.pixels), control_(control) {
    // An index past the end of any other palette is black.
    const bool as_stored = page.indices || IsGreyRamp(header);
    for (std::size_t i = 0; i < (as_stored ? colours_.size() : header.palette.size()); ++i) {
      if (as_stored) {
        colours_[i].fill(i);
      } else {
        const auto& [red, green, blue, alpha] = header.palette[i];
        colours_[i] = {static_cast<std::uint8_t>(red), static_cast<std::uint8_t>(green),
                       static_cast<std::uint8_t>(blue)};
      }
    }
  }

  void ReadRows() const {
    for (std::int64_t y = 0; y < header_.height; ++y) {
      ThrowIfCancelled(control_);
      const std::string_view row = file_.Bytes(header_.pixels_start + y * header_.row_bytes(),
                                               (header_.width * header_.bits + 7) / 8);
      if (header_.bits == 8 && pixels_.shape.channels == 1) {
        std::ranges::transform(row, Row(y),
                               [&](std::uint8_t index) { return std::byte{colours_[index][0]}; });
      } else if (!header_.palette.empty()) {
        for (std::int64_t x = 0; x < header_.width; ++x) Put(x, y, IndexIn(row, x));
      } else if (pixels_.shape.type == SampleType::kU8) {
        ReadFields(row, reinterpret_cast<std::uint8_t*>(Row(y)));
      } else {
        ReadFields(row, reinterpret_cast<std::uint16_t*>(Row(y)));
      }
    }
  }

  // Pixels that the codes jump over have the first colour. Returns whether an end marker left rows
  // out.
  [[nodiscard]] bool ReadRuns() const {
    enum Escape { kEndOfRow, kEndOfPicture, kJump };
    for (std::int64_t y = 0; y < header_.height; ++y) {
      ThrowIfCancelled(control_);
      for (std::int64_t x = 0; x < header_.width; ++x) Put(x, y, 0);
    }
    std::size_t at = header_.pixels_start;
    const auto take = [&] { return file_.LittleEndian(at++, 1); };
    const std::int64_t padded_width = 8 * header_.row_bytes() / header_.bits;
    std::int64_t x = 0;
    std::int64_t y = 0;
    while (y < header_.height - (x < header_.width ? 0 : 1)) {
      const std::int64_t repeats = take();
      const std::int64_t code = take();
      if (repeats > 0) {
        const std::string_view pair = file_.Bytes(at - 1, 1);
        for (std::int64_t i = 0; i < repeats; ++i)
          Put(x++, y, IndexIn(pair, i % (8 / header_.bits)));
      } else if (code == kEndOfPicture) {
        return y + (x > 0 ? 1 : 0) < header_.height;
      } else if (code == kEndOfRow) {
        ThrowIfCancelled(control_);
        x = 0;
        ++y;
      } else if (code == kJump) {
        x += take();
        y += take();
      } else {
        // Some writers that list every pixel mark no row's end.
        if (x == header_.width && x + code > padded_width) {
          x = 0;
          ++y;
        }
        const std::string_view listed = file_.Bytes(at, (code * header_.bits + 7) / 8);
        for (std::int64_t i = 0; i < code; ++i) Put(x++, y, IndexIn(listed, i));
        at += listed.size() + listed.size() % 2;
      }
    }
    return false;
  }

 private:
  // `y` counts the rows in the file's order.
  [[nodiscard]] std::byte* Row(std::int64_t y) const {
    return pixels_.data +
           (header_.top_first ? y : header_.height - 1 - y) * pixels_.shape.row_bytes();
  }

  [[nodiscard]] int IndexIn(std::string_view bytes, std::int64_t place) const {
    const std::int64_t bit = place * header_.bits;
    return static_cast<std::uint8_t>(bytes[bit / 8] << bit % 8) >> (8 - header_.bits);
  }

  // Runs often cover a row's padding too, which is no pixel.
  void Put(std::int64_t x, std::int64_t y, int index) const {
    if (x >= header_.width) return;
    if (pixels_.shape.channels == 1) {
      Row(y)[x] = std::byte{colours_[index][0]};
    } else {
      std::memcpy(Row(y) + 3 * x, colours_[index].data(), 3);
    }
  }

  // Widens each field to the full range of a sample.
  template <class Sample>
  void ReadFields(std::string_view row, Sample* out) const {
    constexpr std::uint64_t kFull = std::numeric_limits<Sample>::max();
    const std::size_t bytes = header_.bits / 8;
    const std::size_t channels = header_.masks.size();
    for (std::size_t c = 0; c < channels; ++c) {
      const std::uint32_t mask = header_.masks[c];
      const int shift = mask == 0 ? 0 : std::countr_zero(mask);
      if (kFull == 0xFF && mask >> shift == 0xFF && shift % 8 == 0) {
        for (std::size_t x = 0, at = shift / 8; at < row.size(); ++x, at += bytes) {
          out[x * channels + c] = static_cast<std::uint8_t>(row[at]);
        }
        continue;
      }
      for (std::size_t x = 0; x * bytes < row.size(); ++x) {
        const std::uint32_t pixel = AsNumber(row.substr(x * bytes, bytes), std::endian::little);
        out[x * channels + c] = static_cast<Sample>((pixel & mask) * kFull / std::max(mask, 1U));
      }
    }
  }

  const FileView& file_;
  const BmpHeader& header_;
  ImageView pixels_;
  const Control& control_;
  std::array<std::array<std::uint8_t, 3>, 256> colours_{};
};

FileInfo ProbeBmp(std::span<const std::byte> file, const ProbeOptions& options) {
  const FileView view(file, formats::kBmp);
  const BmpHeader header = ReadBmpHeader(view);
  const bool indices =
      !header.palette.empty() && !IsGreyRamp(header) && options.KeepsIndices(PaletteKind::kColours);
  FileInfo info = OnePage(ShapeOfBmp(header, indices));
  info.pages.front().indices = indices;
  // The last row may lack its padding.
  const std::size_t all_rows =
      header.row_bytes() * (header.height - 1) + (header.width * header.bits + 7) / 8;
  view.Require(header.pixels_start, header.run_lengths ? 2 : all_rows);
  return info;
}

Warnings DecodeBmp(std::span<const std::byte> file, std::span<Page> pages, const Control& control) {
  Page& page = pages.front();
  const FileView view(file, formats::kBmp);
  const BmpHeader header = ReadBmpHeader(view);
  CheckBuffer(page.pixels, ShapeOfBmp(header, page.indices));
  auto [metadata, warnings] = ReadBmpMetadata(view);
  const BmpDecoder decoder(view, header, page, control);
  if (!header.run_lengths) {
    decoder.ReadRows();
  } else if (decoder.ReadRuns()) {
    warnings.emplace_back(
        "the BMP's last rows have the palette's first colour: the file marks its end before them");
  }
  if (page.indices) metadata.palette = header.palette;
  page.metadata = std::move(metadata);
  return warnings;
}

}  // namespace

const FormatReader kBmpReader{ProbeBmp, DecodeBmp};

}  // namespace sluice::codecs
