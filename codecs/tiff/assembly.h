#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/metadata/tags.h"
#include "codecs/tiff/storage.h"

// Lays a TIFF out, whoever compresses its blocks. The directories come after them all, so the pages
// of an uncompressed stack follow one another, as ImageJ takes for granted.
namespace sluice::codecs {

// One directory of the file: a page's samples, or its mask. It borrows the page.
struct TiffPart {
  [[nodiscard]] int bits() const;
  // The tags that say how its blocks are stored.
  [[nodiscard]] std::map<std::uint16_t, int> StorageTags() const;

  const Page* page;
  TiffStorage storage;
  bool mask = false;
  std::optional<Tag> page_number;  // Replaces the page's own.
  std::vector<std::uint64_t> offsets;
  std::vector<std::uint64_t> sizes;
};

class TiffAssembly {
 public:
  static constexpr std::size_t kFirstBlock = TagWriter::kHeaderBytes;

  TiffAssembly(std::span<const Page> pages, const EncodeOptions& options);

  [[nodiscard]] std::span<const TiffPart> parts() const { return parts_; }
  // Of the blocks so far.
  [[nodiscard]] std::size_t end() const { return end_; }

  // Gives the offset of the next part's first block. Any bytes that this skips must be zeros.
  std::size_t BeginPart();
  void AddBlock(std::size_t bytes);

  // `file` has room for the header, and then the blocks but for `gap` bytes of them.
  void AppendDirectories(std::vector<std::uint8_t>& file, std::size_t gap = 0) const;

 private:
  std::vector<TiffPart> parts_;
  std::size_t begun_ = 0;
  std::size_t end_ = kFirstBlock;
};

}  // namespace sluice::codecs
