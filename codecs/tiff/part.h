#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/metadata/tags.h"
#include "codecs/tiff/storage.h"

namespace sluice::codecs {

// One directory of a result: the samples or the mask of a page, or of one of its overviews. It
// borrows the page. Its blocks are numbered row by row, and plane after plane.
struct TiffPart {
  [[nodiscard]] int bits() const;
  [[nodiscard]] int samples() const { return storage.shape.channels / storage.planes; }
  [[nodiscard]] std::size_t blocks_across() const;
  [[nodiscard]] std::size_t blocks_in_plane() const;
  [[nodiscard]] std::size_t blocks() const { return blocks_in_plane() * storage.planes; }
  [[nodiscard]] std::size_t block_row_bytes() const;
  // The pixels of a block, and its bytes without compression.
  [[nodiscard]] Rect RectOf(std::size_t block) const;
  [[nodiscard]] std::size_t BytesOf(std::size_t block) const;

  // The tags that say how its blocks are stored.
  [[nodiscard]] std::map<std::uint16_t, int> StorageTags() const;
  // All its tags, where the file's blocks begin at `first_block`. EXIF's directories go to `file`.
  [[nodiscard]] Directory Tags(TagWriter& file, std::size_t first_block) const;

  const Page* page;
  TiffStorage storage;
  bool mask = false;
  int halvings = 0;
  bool cloud_optimized = false;
  std::optional<Tag> page_number;      // Replaces the page's own.
  std::string description;             // For a page that has none.
  std::vector<std::uint64_t> offsets;  // From the file's first block.
  std::vector<std::uint64_t> sizes;
};

}  // namespace sluice::codecs
