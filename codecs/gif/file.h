#pragma once

#include <gif_lib.h>

#include <cstddef>
#include <memory>
#include <span>

#include "codecs/metadata/metadata.h"

namespace sluice::codecs {

constexpr const char* kGifPixelDamage = "its pixel data is damaged or incomplete";

// A giflib handle on a file in memory, which it borrows. It goes from frame to frame, and notes
// what the extensions between them say. Every function throws kCorruptFile.
class GifFile {
 public:
  // Reads up to the pixels of the first frame.
  explicit GifFile(std::span<const std::byte> file);
  GifFile(const GifFile&) = delete;
  GifFile& operator=(const GifFile&) = delete;

  [[nodiscard]] GifFileType* get() const { return gif_.get(); }
  // Of this frame. NO_TRANSPARENT_COLOR where it has none.
  [[nodiscard]] int transparent_index() const { return transparent_index_; }
  [[nodiscard]] int disposal() const { return disposal_; }
  // As browsers play it: they take a delay of 0 or 10 ms for one that nobody chose.
  [[nodiscard]] double milliseconds() const { return delay_ <= 1 ? 100 : 10.0 * delay_; }
  [[nodiscard]] std::uint32_t plays() const { return plays_; }
  // The bits of an index in this frame's LZW data, which giflib does not tell.
  [[nodiscard]] int root_bits() const { return root_bits_; }
  // The metadata of the extensions read so far, and warnings of those that are dropped.
  [[nodiscard]] const Decoded& extensions() const { return extensions_; }

  // Throws giflib's reason unless `status` is GIF_OK.
  void Check(int status) const;

  // Skips what is left of this frame's pixels, and reads up to those of the next. Returns false at
  // the end of the file.
  bool NextFrame();
  // The same, once all of this frame's lines have been read.
  bool FindFrame();

 private:
  static int Read(GifFileType* gif, GifByteType* out, int count);
  [[noreturn]] void Refuse(int error) const;
  void ReadExtension();

  std::span<const std::byte> rest_;
  bool cut_short_ = false;
  bool past_first_frame_ = false;
  bool in_frame_ = false;
  int transparent_index_ = NO_TRANSPARENT_COLOR;
  int disposal_ = DISPOSAL_UNSPECIFIED;
  int delay_ = 0;
  std::uint32_t plays_ = 1;
  int root_bits_ = 0;
  Decoded extensions_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_;
};

}  // namespace sluice::codecs
