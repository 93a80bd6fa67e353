// HCOMPRESS stores the coefficients of a Haar transform, bit plane by bit plane, as quadtrees.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "codecs/codec.h"
#include "codecs/fits/tile_codes.h"

namespace sluice::codecs {
namespace {

// A rectangle of coefficients.
struct HaarGrid {
  std::int64_t* first = nullptr;
  int rows = 0;
  int columns = 0;
  std::ptrdiff_t row_step = 0;
  std::ptrdiff_t column_step = 1;

  std::int64_t& operator()(int row, int column) const {
    return first[row * row_step + column * column_step];
  }
  [[nodiscard]] HaarGrid Transposed() const {
    return {first, columns, rows, column_step, row_step};
  }
  // How often its longer side must be halved to reach one.
  [[nodiscard]] int levels() const {
    return std::bit_width(static_cast<unsigned>(std::max({rows, columns, 1}) - 1));
  }
};

int SideAtLevel(int side, int level) { return (side + (1 << level) - 1) >> level; }

// A node of a quadtree has a bit for each quarter that is not empty, in a fixed Huffman code.
std::uint8_t TakeQuadtreeNode(TileBits& bits) {
  static constexpr std::array<std::uint8_t, 16> kByCode{1,  2, 4, 8, 3,  5,  10, 12,
                                                        15, 6, 7, 9, 11, 13, 0,  14};
  std::uint32_t code = bits.Take(3);
  std::uint32_t first_code = 0;
  std::uint32_t shorter = 0;
  for (const std::uint32_t of_this_length : {4, 5, 5}) {
    if (code < first_code + of_this_length) break;
    shorter += of_this_length;
    first_code = 2 * (first_code + of_this_length);
    code = 2 * code + bits.Take(1);
  }
  return kByCode.at(shorter + code - first_code);
}

// The bit for one of `columns` places in a row, from the nodes of the level above.
std::uint8_t QuarterBit(const std::vector<std::uint8_t>& nodes, int row, int column, int columns) {
  return nodes[row / 2 * SideAtLevel(columns, 1) + column / 2] >> (3 - row % 2 * 2 - column % 2) &
         1;
}

// The lowest nodes of one bit plane: one for each 2 x 2 coefficients.
std::vector<std::uint8_t> TakeBitPlane(TileBits& bits, const HaarGrid& grid) {
  const std::uint32_t form = bits.Take(4);
  if (form == 0) {
    std::vector<std::uint8_t> nodes(SideAtLevel(grid.rows, 1) * SideAtLevel(grid.columns, 1));
    for (std::uint8_t& node : nodes) node = bits.Take(4);
    return nodes;
  }
  if (form != 0xF) throw DamagedTile();
  std::vector nodes{TakeQuadtreeNode(bits)};
  for (int level = grid.levels() - 1; level > 0; --level) {
    const int columns = SideAtLevel(grid.columns, level);
    std::vector<std::uint8_t> below(SideAtLevel(grid.rows, level) * columns);
    for (int at = static_cast<int>(below.size()) - 1; at >= 0; --at) {
      if (QuarterBit(nodes, at / columns, at % columns, columns) != 0) {
        below[at] = TakeQuadtreeNode(bits);
      }
    }
    nodes = std::move(below);
  }
  return nodes;
}

void TakeMagnitudes(TileBits& bits, const HaarGrid& grid, int planes, const Control& control) {
  for (; planes > 0; --planes) {
    ThrowIfCancelled(control);
    const std::vector<std::uint8_t> nodes = TakeBitPlane(bits, grid);
    for (int row = 0; row < grid.rows; ++row) {
      for (int column = 0; column < grid.columns; ++column) {
        grid(row, column) = 2 * grid(row, column) + QuarterBit(nodes, row, column, grid.columns);
      }
    }
  }
}

// Each row has its sums and then its differences. This puts each difference after its sum.
void InterleaveRows(const HaarGrid& grid) {
  std::vector<std::int64_t> line(grid.columns);
  for (int row = 0; row < grid.rows; ++row) {
    for (int at = 0; at < grid.columns; ++at) {
      line[at] = grid(row, at / 2 + at % 2 * SideAtLevel(grid.columns, 1));
    }
    for (int at = 0; at < grid.columns; ++at) grid(row, at) = line[at];
  }
}

// Smoothing moves a coefficient towards what its neighbours suggest, by no more than `most`, which
// is what rounding may have taken from it. It makes no new extreme.
struct HaarSmoothing {
  std::int64_t most = 0;

  void Nudge(std::int64_t& coefficient, std::int64_t suggested, std::int64_t low, std::int64_t high,
             int divisor) const {
    if (low >= high) return;
    coefficient += std::clamp((std::clamp(suggested, low, high) - coefficient * divisor) / divisor,
                              -most, most);
  }

  void Slopes(const HaarGrid& grid) const {
    for (int row = 2; row < grid.rows - 2; row += 2) {
      for (int column = 0; column < grid.columns; column += 2) {
        const std::int64_t before = grid(row, column) - grid(row - 2, column);
        const std::int64_t after = grid(row + 2, column) - grid(row, column);
        Nudge(grid(row + 1, column), before + after,
              4 * std::min<std::int64_t>(std::max(before, after), 0),
              4 * std::max<std::int64_t>(std::min(before, after), 0), 8);
      }
    }
  }

  void Twist(const HaarGrid& grid, int row, int column) const {
    std::int64_t suggested = 0;
    std::int64_t low = INT64_MIN;
    std::int64_t high = INT64_MAX;
    for (const int down : {-1, 1}) {
      for (const int across : {-1, 1}) {
        const std::int64_t rise =
            down * across * (grid(row + 2 * down, column + 2 * across) - grid(row, column));
        const std::int64_t slopes =
            2 * (across * grid(row + 1, column) + down * grid(row, column + 1));
        suggested += rise;
        low = std::max(low, std::min<std::int64_t>(rise, 0) - slopes);
        high = std::min(high, std::max<std::int64_t>(rise, 0) - slopes);
      }
    }
    Nudge(grid(row + 1, column + 1), suggested, 16 * low, 16 * high, 64);
  }

  void operator()(const HaarGrid& grid) const {
    Slopes(grid);
    Slopes(grid.Transposed());
    for (int row = 2; row < grid.rows - 2; row += 2) {
      for (int column = 2; column < grid.columns - 2; column += 2) Twist(grid, row, column);
    }
  }
};

// `step` is a power of two. A tie goes away from zero.
std::int64_t NearestMultiple(std::int64_t number, std::int64_t step) {
  return number < 0 ? -((step / 2 - number) & -step) : (number + step / 2) & -step;
}

// Turns a sum and its three differences into the four sums of the level below. The encoder left out
// the low bits that follow from the others.
void ExpandHaarBlock(const HaarGrid& grid, int row, int column, int level) {
  const bool tall = row + 1 < grid.rows;
  const bool wide = column + 1 < grid.columns;
  const std::int64_t unit = std::int64_t{1} << level;
  const std::int64_t twist = tall && wide ? NearestMultiple(grid(row + 1, column + 1), unit) : 0;
  const std::int64_t low_bit = twist & unit;
  const auto slope = [&](std::int64_t stored) {
    const std::int64_t rounded = NearestMultiple(stored, 2 * unit);
    return rounded < 0 ? rounded + low_bit : rounded - low_bit;
  };
  const std::int64_t down = tall ? slope(grid(row + 1, column)) : 0;
  const std::int64_t across = wide ? slope(grid(row, column + 1)) : 0;
  const std::int64_t next_bit = (twist ^ down ^ across) & (2 * unit);
  std::int64_t sum = grid(row, column);
  sum += sum < 0 && low_bit == 0 ? next_bit : low_bit - next_bit;

  const int shift = level == 0 ? 2 : 1;
  grid(row, column) = (sum - down - across + twist) >> shift;
  if (wide) grid(row, column + 1) = (sum - down + across - twist) >> shift;
  if (tall) grid(row + 1, column) = (sum + down - across - twist) >> shift;
  if (tall && wide) grid(row + 1, column + 1) = (sum + down + across + twist) >> shift;
}

void InvertHaar(const HaarGrid& whole, const HaarSmoothing& smoothing, const Control& control) {
  if (whole.levels() > 0) {
    whole(0, 0) = NearestMultiple(whole(0, 0), std::int64_t{2} << whole.levels());
  }
  for (int level = whole.levels() - 1; level >= 0; --level) {
    const HaarGrid grid{whole.first, SideAtLevel(whole.rows, level),
                        SideAtLevel(whole.columns, level), whole.row_step};
    InterleaveRows(grid);
    ThrowIfCancelled(control);
    InterleaveRows(grid.Transposed());
    ThrowIfCancelled(control);
    if (smoothing.most > 0) smoothing(grid);
    for (int row = 0; row < grid.rows; row += 2) {
      for (int column = 0; column < grid.columns; column += 2) {
        ExpandHaarBlock(grid, row, column, level);
      }
    }
  }
}

}  // namespace

void DecodeHcompress(std::string_view tile, std::size_t count, bool smooth,
                     const TakeTileNumber& take, const Control& control) {
  TileBits bits(tile);
  if (bits.Take(16) != 0xDD99) throw DamagedTile();
  const std::size_t height = bits.Take(32);
  const std::size_t width = bits.Take(32);
  const std::int64_t scale = std::max(static_cast<std::int32_t>(bits.Take(32)), 1);
  const std::uint64_t high_half = bits.Take(32);
  const auto total = static_cast<std::int64_t>(high_half << 32 | bits.Take(32));
  std::array<int, 3> planes{};
  for (int& of_quadrant : planes) of_quadrant = static_cast<int>(bits.Take(8));
  // No tile of 32-bit numbers has such a coefficient, and below it no sum overflows.
  const double largest = std::max(std::abs(1.0 * total), std::exp2(std::ranges::max(planes)));
  if (height * width != count || largest * scale > 0x1p52) throw DamagedTile();

  std::vector<std::int64_t> numbers(count);
  const auto rows = static_cast<int>(height);
  const auto columns = static_cast<int>(width);
  const HaarGrid whole{numbers.data(), rows, columns, columns};
  for (const int lower : {0, 1}) {
    for (const int right : {0, 1}) {
      HaarGrid quadrant{nullptr, (rows + 1 - lower) / 2, (columns + 1 - right) / 2, columns};
      if (quadrant.rows > 0 && quadrant.columns > 0) {
        quadrant.first = &whole(lower * SideAtLevel(rows, 1), right * SideAtLevel(columns, 1));
      }
      TakeMagnitudes(bits, quadrant, planes.at(lower + right), control);
    }
  }
  if (bits.Take(4) != 0) throw DamagedTile();
  bits.SkipToByte();
  for (std::int64_t& number : numbers) {
    if (number != 0) number *= bits.Take(1) == 0 ? scale : -scale;
  }
  numbers[0] = total * scale;

  InvertHaar(whole, {smooth ? scale / 2 : 0}, control);
  for (const std::int64_t number : numbers) take(static_cast<std::int32_t>(number));
}

}  // namespace sluice::codecs
