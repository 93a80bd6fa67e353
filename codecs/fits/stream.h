#pragma once

#include <zlib.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "codecs/codecs.h"

namespace sluice::codecs {

// Inflates gzip data of one or more members, which it borrows.
class Gunzip {
 public:
  explicit Gunzip(std::string_view data);
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip();

  // The next `count` bytes, or as many as are left. They last until the next call. Throws
  // kCorruptFile.
  std::string_view Take(std::size_t count, const Control& control = {});
  // Whether the end was reached, and with it a checksum that is right.
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  std::size_t Inflate(std::span<char> out);

  z_stream zlib_{};
  std::string_view rest_;
  std::string taken_;
  bool ended_ = false;
};

bool IsGzippedFits(std::span<const std::byte> file);

// The bytes of a FITS file, plain or gzipped, from first to last. It borrows the file. A gzipped
// one is inflated piece by piece, and never held whole.
class FitsStream {
 public:
  explicit FitsStream(std::span<const std::byte> file, Control control = {});

  // The next `count` bytes, or as many as are left. They last until the next call.
  std::string_view TakeUpTo(std::size_t count);
  // The same, but throws where the file is cut short.
  std::string_view Take(std::size_t count);
  // Stops at the end of the file. Throws kTooLarge rather than inflate far more than the file
  // holds.
  void Skip(std::size_t count);
  void SkipPadding();
  // Throws where the file's size shows that it lacks the next `count` bytes.
  void Require(std::size_t count) const;
  [[nodiscard]] bool gzipped() const { return gzip_.has_value(); }
  // Whether so many bytes may be held in memory besides the image. Those of a plain file may.
  [[nodiscard]] bool MayHold(std::size_t count) const;

  // Reads on to a gzipped file's checksum, and throws if that is wrong. Warns where it is missing
  // or out of reach.
  void Finish(std::size_t image_bytes, Warnings& warnings);

 private:
  // How much may be inflated only to be passed over.
  [[nodiscard]] std::size_t MostSkipped() const;
  void Discard(std::size_t count);

  std::string_view file_;
  Control control_;
  std::optional<Gunzip> gzip_;
  std::size_t position_ = 0;
};

}  // namespace sluice::codecs
