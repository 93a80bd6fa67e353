#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "codecs/tiff/page_reader.h"

namespace sluice::codecs {

// Opens one page of a file at a time, for one thread. Borrows the file and its pages' places.
class TiffPages {
 public:
  TiffPages(std::span<const std::byte> file, std::span<const TiffPagePlace> places);

  // The reader lasts until another page is opened. The planes of one directory share it.
  TiffPageReader& Open(std::size_t page, bool keep_type);
  [[nodiscard]] bool HasOpen(std::size_t page) const;
  // Forgets how much has been read, for a caller that reads the same bytes many times.
  void AllowReadingAgain();

 private:
  std::span<const std::byte> file_;
  std::span<const TiffPagePlace> places_;
  TiffFile tiff_;
  TagReader tags_;
  bool calibrated_ = false;
  std::optional<TiffPageReader> reader_;
  std::size_t directory_ = 0;  // The reader's.
};

}  // namespace sluice::codecs
