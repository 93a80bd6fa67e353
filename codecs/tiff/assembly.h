#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codecs/codecs.h"
#include "codecs/tiff/part.h"

// Lays a TIFF out, whoever compresses its blocks. They lie together, with no directory among them,
// so the pages of an uncompressed stack follow one another, as ImageJ takes for granted.
namespace sluice::codecs {

struct TiffBlockId {
  std::size_t part = 0;
  std::size_t index = 0;
};

// What a file has before its blocks, and after them.
struct TiffFrame {
  std::vector<std::uint8_t> head;
  std::vector<std::uint8_t> tail;
};

class TiffAssembly {
 public:
  // Borrows the pages.
  TiffAssembly(std::span<const Page> pages, const EncodeOptions& options,
               TiffWriting writing = TiffWriting::kWhole);

  // The pages and their masks, and then all overviews.
  [[nodiscard]] std::span<const TiffPart> parts() const { return parts_; }
  // Those of one page, from the largest, each before its mask.
  [[nodiscard]] std::span<const std::size_t> PartsOf(std::size_t page) const {
    return of_pages_.at(page);
  }
  [[nodiscard]] bool compressed() const;
  [[nodiscard]] bool cloud_optimized() const { return parts_.front().cloud_optimized; }
  // Whether programs rely on the order of its blocks.
  [[nodiscard]] bool needs_order() const;
  // Every block, in that order.
  [[nodiscard]] std::vector<TiffBlockId> Order() const;

  // Puts a block after the others, and gives its place from the first. Any bytes that this skips
  // must be zeros.
  std::size_t Place(TiffBlockId block, std::size_t bytes);
  // Without compression, every block's place is known beforehand.
  void PlaceAll();
  [[nodiscard]] std::size_t PlaceOf(TiffBlockId block) const;
  // Of the blocks so far.
  [[nodiscard]] std::size_t bytes() const { return end_; }

  // Once every block has its place.
  [[nodiscard]] TiffFrame Frame() const;
  // The whole file but for its blocks, and the room for those.
  [[nodiscard]] std::span<std::byte> OpenFile(Encoded& file, std::span<std::byte> room) const;

 private:
  void AddParts(std::size_t number, const Page& page, TiffStorage storage, int halvings);
  [[nodiscard]] std::size_t margin() const;
  [[nodiscard]] bool interleaves_masks() const;
  [[nodiscard]] bool MayHaveOneDirectory() const;
  [[nodiscard]] std::vector<std::size_t> Chain() const;
  void AddDirectories(std::span<const std::size_t> chain, TagWriter& file,
                      std::size_t first_block) const;
  [[nodiscard]] TiffFrame DirectoriesFirst(std::span<const std::size_t> chain, bool big) const;
  [[nodiscard]] TiffFrame DirectoriesLast(bool big) const;

  std::span<const Page> pages_;
  std::vector<TiffPart> parts_;
  std::vector<std::vector<std::size_t>> of_pages_;
  bool in_subdirectories_ = false;  // The overviews are SubIFDs.
  std::size_t end_ = 0;
};

}  // namespace sluice::codecs
