#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codecs/fits/card.h"
#include "codecs/fits/stream.h"

// A FITS file is a series of header and data units (HDUs): the primary one, and its extensions.
namespace sluice::codecs {

struct Hdu {
  FitsCards cards;
  std::optional<FitsCards> primary;  // The primary header, where the image is an extension.
  bool follows_others = false;       // A unit other than an empty primary one comes before it.
  bool image = false;
  bool tiled = false;              // Its data is a table of compressed tiles.
  int bits = 0;                    // BITPIX: negative for floats.
  std::vector<std::int64_t> axes;  // An image has at least one, and none is empty.
  std::size_t data_bytes = 0;      // Without the padding.
};

// Reads the header of the unit that has this number. Nothing where the file has no further unit.
std::optional<Hdu> ReadHdu(FitsStream& stream, int number);

// Reads up to the data of the first unit that has an image.
Hdu FindImageHdu(FitsStream& stream);

// The cards as a file has them: with an END, and in whole blocks.
std::string HeaderText(const FitsCards& cards);

// The value of a card that must be a count. Throws kCorruptFile where it is none, or where it is
// absent and has no default.
std::int64_t CountIn(const CardIndex& header, const std::string& keyword,
                     std::optional<std::int64_t> unsaid = std::nullopt);

}  // namespace sluice::codecs
