#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "codecs/tiff/file.h"
#include "codecs/tiff/part.h"

namespace sluice::codecs {

// Makes a result's blocks of its pixels, for one thread. `pixels` are those of the block's
// rectangle, with all the page's channels. It may overwrite them, as predictors work in place.
class TiffBlockCoder {
 public:
  // The block as the file has it. That lies in `out`, unless it needed no compression or margins,
  // and lasts until the next call.
  std::span<const std::uint8_t> Code(const TiffPart& part, std::size_t index, ImageView pixels,
                                     bool deflate_quickly, std::vector<std::uint8_t>& out);

  // By trying both on this block, which it leaves as it is.
  bool IsQuickDeflateAsGood(const TiffPart& part, std::size_t index, ImageView pixels);

 private:
  // libtiff compresses by the other methods, into a file of which only the latest block is kept.
  struct Compressor {
    explicit Compressor(const TiffPart& of);

    const TiffPart* part;
    std::vector<std::uint8_t> file;
    TiffFile tiff{file, "w8"};
  };

  std::span<std::byte> Gather(const TiffPart& part, std::size_t index, ImageView pixels);
  void Compress(const TiffPart& part, std::size_t index, std::span<std::byte> block,
                std::vector<std::uint8_t>& out);

  std::vector<std::byte> gathered_;
  std::map<std::pair<int, bool>, std::unique_ptr<Compressor>> compressors_;  // By level and mask.
};

// Copies a row of `pixels` as a block of this plane has it. Bits are set in what must be zeros.
void GatherTiffRow(const TiffPart& part, ConstImageView row, int plane, std::byte* out);

// Multiplies the colours of a part of `page` by their alpha, where its file has them so.
void PremultiplyForTiff(const Page& page, ImageView pixels);

}  // namespace sluice::codecs
