#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "codecs/fits/hdu.h"
#include "codecs/fits/samples.h"
#include "codecs/fits/table.h"
#include "codecs/fits/tile_grid.h"

namespace sluice::codecs {

class TileWriter;

// An image that fpack or astropy has compressed: a table with a row for each of its tiles.
class FitsTiles {
 public:
  // Throws where the header shows that the image cannot be read. `header` indexes the unit's cards,
  // and both are borrowed. The image's size has passed CheckedShape.
  FitsTiles(const Hdu& hdu, const CardIndex& header);

  // The stored number that marks a missing sample in an image of integers.
  [[nodiscard]] std::optional<std::int64_t> Blank() const;
  [[nodiscard]] const FitsTileGrid& grid() const { return grid_; }

  // Where the sample of a plane's pixel goes.
  using PixelPlace = std::function<std::byte*(std::size_t plane, std::size_t pixel)>;
  // `data` is the unit's. The places of a row's samples are `step` bytes apart.
  void Decode(std::string_view data, const FitsSamples& samples, const PixelPlace& place,
              std::size_t step, const Control& control) const;
  // The samples of one tile, in its own order.
  [[nodiscard]] std::vector<std::byte> DecodeOne(std::string_view data, const FitsSamples& samples,
                                                 const FitsTile& tile) const;

 private:
  enum class Method { kNone, kGzip, kShuffledGzip, kRice, kPlio, kHcompress };

  // Returns the bytes that it read.
  std::size_t DecodeTile(std::string_view data, std::size_t row, TileWriter& writer,
                         const Control& control) const;

  const Hdu& hdu_;
  const CardIndex& header_;
  FitsTable table_;
  FitsTileGrid grid_;
  Method method_ = Method::kNone;
  std::int64_t rice_block_size_ = 32;
  std::int64_t rice_bytes_ = 4;
  bool smooth_ = false;
};

// Whether a card is about the table or its compression, and not about the image.
bool IsTileCard(std::string_view card);

}  // namespace sluice::codecs
