#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "codecs/codecs.h"

// Chooses how a result's pixels are stored, so that the programs of its users open it.
namespace sluice::codecs {

// A block is a strip or a tile.
struct TiffStorage {
  Shape shape;  // Of the samples in the file, of which a mask is none.
  int planes = 1;
  int compression = 0;  // As TIFF numbers it.
  bool predictor = false;
  bool tiled = false;
  std::size_t block_width = 0;
  std::size_t block_height = 0;

  // For each overview, how often the page is halved. The largest comes first.
  std::vector<int> overviews{};

  // The bytes of all the blocks before compression. Tiles may reach past the picture.
  [[nodiscard]] std::size_t CoveredBytes() const;
};

enum class TiffWriting : bool { kWhole, kInPieces };

// For `page`, which is one of `pages`.
TiffStorage ChooseTiffStorage(const Page& page, std::span<const Page> pages,
                              const EncodeOptions& options,
                              TiffWriting writing = TiffWriting::kWhole);

// For one of a page's overviews.
TiffStorage HalvedStorage(TiffStorage page, int halvings);

}  // namespace sluice::codecs
