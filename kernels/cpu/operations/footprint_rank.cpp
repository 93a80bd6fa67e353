#include "kernels/cpu/operations/footprint_rank.h"

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/nonlinear/simd_footprint.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {
namespace {

// A key is also wide enough to count a footprint's samples.
template <class Key>
void RankInFootprints(const FootprintRank& rank, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  Checkpoint& checkpoint = images.input.checkpoint;
  const Keys keys = KeysOf(shape.type);
  const PaddedTile padded(images.input, rank.sampling, rank.window.bounds(), tile);
  const std::size_t count = Samples(tile.width, shape);
  const int all = rank.samples();
  RowRing<Key> ring(rank.window.height, padded.samples(), checkpoint);
  FloatRows values(1, padded.samples());
  Rows<Key> lines(3, count);
  Key* const present = lines[0];
  Key* const ranks = lines[1];
  Key* const found = lines[2];
  std::vector<const Key*> places;
  int last_with_nan = -1;
  for (int y = 0; y < tile.height; ++y) {
    const auto rows = ring.MoveTo(y, y + rank.window.height, [&](int row, Key* out) {
      padded.LoadRow(row, values[0]);
      std::transform(values[0], values[0] + padded.samples(), out,
                     [keys](float value) { return keys.Of(value); });
      if (keys.bits == 32 && std::any_of(values[0], values[0] + padded.samples(), IsNaN))
        last_with_nan = row;
    });
    places.clear();
    for (const FootprintRank::Run& run : rank.runs) {
      for (int x = run.x; x < run.x + run.count; ++x)
        places.push_back(rows[run.y] + Samples(x, shape));
    }
    const bool has_nan = last_with_nan >= y;
    const int usual = rank.ranking.Upper(all);
    if (!has_nan && (usual == 0 || usual == all - 1)) {
      checkpoint.Spend(StepsFor(all, count));
      ExtremeKeys<Key>(places, usual != 0, count, found);
    } else {
      std::fill_n(ranks, count, usual);
      if (has_nan) {
        CountKeysBelow<Key>(places, static_cast<Key>(Keys::kOfNaN), count, present);
        std::transform(present, present + count, ranks,
                       [&](Key own) { return rank.ranking.Upper(static_cast<int>(own)); });
      }
      checkpoint.Spend(StepsFor(std::size_t{1} * all * keys.bits, count));
      SelectKeys<Key>(places, ranks, keys.bits, count, found);
    }
    for (std::size_t x = 0; x < count; ++x) {
      values[0][x] = has_nan && !rank.ranking.Gives(static_cast<int>(present[x]), all)
                         ? kNaN
                         : keys.Value(found[x]);
    }
    StoreRow(values[0], tile, y, images.output);
  }
}

}  // namespace

Tiling TilingOf(const FootprintRank& rank, const Shape& output) {
  return RingTiling(rank.window.bounds(), output, sizeof(std::uint32_t), rank.window.height + 4);
}

TileWriter PrepareTiles(const FootprintRank& rank, const PassSetup& setup) {
  const bool floats = setup.output.type == SampleType::kF32;
  return std::bind_front(floats ? RankInFootprints<std::uint32_t> : RankInFootprints<std::uint16_t>,
                         std::cref(rank));
}

}  // namespace sluice::cpu
