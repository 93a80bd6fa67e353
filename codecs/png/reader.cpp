// libpng checks the header, and reads any file that is not both plain and sound.

#include <png.h>

#include <algorithm>

#include <new>
#include <utility>

#include "codecs/codec_table.h"
#include "codecs/metadata/exif.h"
#include "codecs/png/file.h"
#include "codecs/png/frames.h"
#include "codecs/png/metadata.h"
#include "codecs/png/rows.h"
#include "codecs/support/file_view.h"
#include "codecs/support/pixels.h"

namespace sluice::codecs {
namespace {

// The file that libpng reads: the chunks that make the picture, in their proper order and lengths.
class TidyPng {
 public:
  explicit TidyPng(const PngFile& file) : head_("\x89PNG\r\n\x1a\n") {
    head_ += MakePngChunk("IHDR", file.header);
    if (!file.palette.empty()) {
      // An index past the palette's end is black, and may still have an alpha.
      std::string palette(file.palette);
      palette.resize(std::max(palette.size(), 3 * file.transparency.size()));
      head_ += MakePngChunk("PLTE", palette);
    }
    if (!file.transparency.empty()) head_ += MakePngChunk("tRNS", file.transparency);
    pieces_.emplace_back(head_);
    for (const PngChunkView& chunk : std::span(file.pixels).first(file.pixels.size() - 1)) {
      pieces_.push_back(chunk.bytes);
    }
    const std::string_view last = file.pixels.back().data();
    last_start_ = PngNumber(last.size()) + "IDAT";
    pieces_.insert(pieces_.end(), {last_start_, last, "none"});
  }
  TidyPng(const TidyPng&) = delete;
  TidyPng& operator=(const TidyPng&) = delete;

  void Read(png_bytep out, std::size_t count) {
    while (count > 0) {
      if (next_ == pieces_.size()) throw CutShort(formats::kPng);
      std::string_view& piece = pieces_[next_];
      const std::size_t taken = std::min(count, piece.size());
      out = std::copy_n(piece.begin(), taken, out);
      count -= taken;
      piece.remove_prefix(taken);
      if (piece.empty()) ++next_;
    }
  }

 private:
  std::string head_;
  std::string last_start_;
  std::vector<std::string_view> pieces_;
  std::size_t next_ = 0;
};

// Whether the pixel data is what its writer wrote, by its chunks' checksums. A file may have lost
// the last of these, and the five bytes that end its compressed stream.
bool HasSoundPixelChunks(const PngFile& file) {
  constexpr std::size_t kStreamEndBytes = 5;
  return std::ranges::all_of(file.pixels, [](const PngChunkView& chunk) {
    if (chunk.bytes.size() == chunk.stated_size() + 12) return chunk.IsSound();
    return chunk.data().size() + kStreamEndBytes >= chunk.stated_size();
  });
}

class PngReader {
 public:
  explicit PngReader(const PngFile& file)
      : file_(file),
        tidy_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, ThrowDamage, NoteWarning)),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      png_destroy_read_struct(&png_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png_, &tidy_, [](png_structp png, png_bytep out, std::size_t count) {
      static_cast<TidyPng*>(png_get_io_ptr(png))->Read(out, count);
    });
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    // Some writers state a smaller window than they use.
    png_set_option(png_, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Shape ReadHeader(bool indices) {
    png_read_info(png_, info_);
    const int type = file_.colour_type();
    const bool alpha = (type & PNG_COLOR_MASK_ALPHA) != 0 || !file_.transparency.empty();
    const int channels = ((type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (alpha ? 1 : 0);
    return CheckedShape(formats::kPng, png_get_image_width(png_, info_),
                        png_get_image_height(png_, info_), indices ? 1 : channels,
                        file_.bits() == 16 ? SampleType::kU16 : SampleType::kU8);
  }

  void ReadPixels(ImageView pixels, bool indices, const Control& control) {
    (indices ? png_set_packing : png_set_expand)(png_);
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    const std::size_t row_bytes = pixels.shape.row_bytes();
    if (png_get_rowbytes(png_, info_) != row_bytes) {
      throw Corrupt(formats::kPng, "its transparency does not fit its colour type");
    }
    try {
      for (int pass = 0; pass < passes; ++pass) {
        for (int y = 0; y < pixels.shape.height; ++y) {
          ThrowIfCancelled(control);
          png_read_row(png_, reinterpret_cast<png_bytep>(pixels.data + y * row_bytes), nullptr);
        }
      }
    } catch (const Error& error) {
      // libpng goes on from the last row to the end of the stream, which no pixel needs.
      const bool has_every_row =
          passes > 1 ? png_get_current_pass_number(png_) == PNG_INTERLACE_ADAM7_PASSES
                     : std::cmp_equal(png_get_current_row_number(png_), pixels.shape.height);
      if (!has_every_row || error.reason() != Reason::kCorruptFile) throw;
      stream_in_doubt_ = true;
    }
    // Either the stream's own checksum or those of its chunks must vouch for the pixels.
    if (stream_in_doubt_ && !HasSoundPixelChunks(file_)) {
      throw Corrupt(formats::kPng, "its pixel data is damaged or cut short");
    }
  }

 private:
  // libpng keeps all its state in its structs, so an exception may unwind through it.
  [[noreturn]] static void ThrowDamage(png_structp /*png*/, const char* message) {
    throw Corrupt(formats::kPng, message);
  }

  static void NoteWarning(png_structp png, const char* message) {
    const std::string_view text = message;
    static_cast<PngReader*>(png_get_error_ptr(png))->stream_in_doubt_ |=
        text.starts_with("IDAT") && !text.ends_with("Extra compressed data");
  }

  const PngFile& file_;
  TidyPng tidy_;
  bool stream_in_doubt_ = false;
  png_structp png_;
  png_infop info_;
};

std::vector<PaletteEntry> PngPalette(const PngFile& file) {
  const auto part = [](std::string_view table, std::size_t at, std::uint16_t past_end) {
    return at < table.size()
               ? static_cast<std::uint16_t>(257 * static_cast<std::uint8_t>(table[at]))
               : past_end;
  };
  std::vector<PaletteEntry> palette(std::max(file.palette.size() / 3, file.transparency.size()));
  for (std::size_t i = 0; i < palette.size(); ++i) {
    palette[i] = {part(file.palette, 3 * i, 0), part(file.palette, 3 * i + 1, 0),
                  part(file.palette, 3 * i + 2, 0), part(file.transparency, i, 0xFFFF)};
  }
  return palette;
}

FileInfo ProbePng(std::span<const std::byte> bytes, const ProbeOptions& options) {
  const PngFile file(bytes);
  const std::size_t frames = options.all_frames ? PngAnimation(file).frames.size() : 1;
  const bool indices =
      frames < 2 && !file.palette.empty() && options.KeepsIndices(PaletteKind::kColours);
  FileInfo info = OnePage(PngReader(file).ReadHeader(indices), ExifOrientation(PngExif(file)));
  info.pages.front().indices = indices;
  info.device_decodable = file.IsPlain();
  return WithFrames(std::move(info), frames, options);
}

void ReadPngPixels(const PngFile& file, ImageView pixels, bool indices, const Control& control) {
  PngReader reader(file);
  CheckBuffer(pixels, reader.ReadHeader(indices));
  if (!file.IsPlain() || !ReadPlainPng(file, pixels, control)) {
    reader.ReadPixels(pixels, indices, control);
  }
}

Warnings DecodePngFrames(const PngFile& file, std::span<Page> pages, const Control& control) {
  const PngAnimation animation(file);
  const Shape& shape = pages.front().pixels.shape;
  FrameCanvas canvas(shape);
  std::vector<std::byte> samples(shape.bytes());
  std::vector<double> milliseconds;
  for (const Page& page : pages) {
    const PngFrame& frame = animation.frames.at(milliseconds.size());
    FrameCanvas::Patch patch = frame.patch;
    const ImageView pixels{
        samples.data(),
        {patch.pixels.shape.width, patch.pixels.shape.height, shape.channels, shape.type}};
    const std::string still = frame.AsFile(file);
    ReadPngPixels(PngFile(std::as_bytes(std::span(still))), pixels, /*indices=*/false, control);
    patch.pixels = pixels;
    canvas.Show(patch, page.pixels);
    milliseconds.push_back(frame.milliseconds);
  }
  auto [metadata, warnings] = ReadPngMetadata(file);
  std::erase(warnings, kAnimationWarning);
  pages.front().metadata = std::move(metadata);
  FinishFrames(pages, pages.size(), milliseconds, animation.plays, warnings);
  return warnings;
}

Warnings DecodePng(std::span<const std::byte> bytes, std::span<Page> pages,
                   const Control& control) {
  Page& page = pages.front();
  const PngFile file(bytes);
  if (pages.size() > 1) return DecodePngFrames(file, pages, control);
  ReadPngPixels(file, page.pixels, page.indices, control);
  Decoded decoded = ReadPngMetadata(file);
  page.metadata = std::move(decoded.metadata);
  if (page.indices) page.metadata.palette = PngPalette(file);
  return std::move(decoded.warnings);
}

}  // namespace

const FormatReader kPngReader{ProbePng, DecodePng};

}  // namespace sluice::codecs
