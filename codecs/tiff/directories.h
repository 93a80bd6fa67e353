#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/tiff/source_storage.h"

// Finds a TIFF's pages among its directories, which also hold overviews and masks.
namespace sluice::codecs {

struct TiffPagePlace {
  std::size_t directory = 0;
  std::size_t mask = 0;  // The directory of its mask, or zero.
  // A stack may have one directory, and store each further plane right after the last.
  std::size_t shift = 0;  // From the directory's strips to this page's.
  SourceStorage storage{};
};

// At least one. Throws where the file lacks a page that it announces, or is a camera's raw file.
std::vector<TiffPagePlace> FindTiffPages(std::span<const std::byte> file,
                                         const ProbeOptions& options, Warnings& warnings);

}  // namespace sluice::codecs
