#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sluice/status.h"

namespace sluice::codecs {

// A libtiff handle on a file in memory. It collects libtiff's errors instead of printing them.
class TiffFile {
 public:
  // For reading. Borrows `file`.
  explicit TiffFile(std::span<const std::byte> file);
  // For writing, in libtiff's `mode`. `file` is complete after TIFFFlush.
  TiffFile(std::vector<std::uint8_t>& file, const char* mode);

  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }

  // A tag of one value, in the type that libtiff gives it.
  template <class Value>
  [[nodiscard]] Value Tag(std::uint32_t tag, Value if_absent) const {
    TIFFGetField(get(), tag, &if_absent);
    return if_absent;
  }

  // Throws libtiff's reason unless `succeeded`. Also throws where libtiff lost data, but went on.
  void Check(bool succeeded) const;
  // For damage that the caller has found in bytes that it took, which a cut may explain.
  [[noreturn]] void Refuse(std::string_view damage) const;

  // Any number of tags and strips can point at the same bytes, so reading stops at a few times the
  // file's size. This raises that limit by `bytes`.
  void AllowReading(std::size_t bytes) { allowance_ += bytes; }
  void AllowReadingAgain() { allowance_ = FirstAllowance(); }
  // As much of that part as the file has. It counts towards the limit.
  std::span<const std::byte> Take(std::size_t offset, std::size_t count);

  // Makes the directory at `offset` the current one.
  void GoTo(std::size_t offset);

 private:
  void Open(const char* mode);
  [[nodiscard]] std::size_t FirstAllowance() const { return 4 * input_.size() + (16 << 20); }
  void NoteLoss(const std::string& message);
  [[nodiscard]] std::size_t size() const { return output_ ? output_->size() : input_.size(); }

  static tmsize_t Read(thandle_t handle, void* out, tmsize_t count);
  static tmsize_t Write(thandle_t handle, void* bytes, tmsize_t count);
  static toff_t Seek(thandle_t handle, toff_t offset, int whence);
  static int NoteError(TIFF* tiff, void* handle, const char* module, const char* format,
                       va_list arguments);
  static int NoteWarning(TIFF* tiff, void* handle, const char* module, const char* format,
                         va_list arguments);

  std::span<const std::byte> input_;
  std::vector<std::uint8_t>* output_ = nullptr;
  std::size_t position_ = 0;
  std::size_t allowance_ = FirstAllowance();
  std::optional<Error> fault_;
  bool ran_out_ = false;  // A read has reached past the end, which may have been for a mere tag.
  std::string last_error_ = "its directory or its pixel data cannot be read";
  // Declared last, as closing the handle uses the other members.
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace sluice::codecs
