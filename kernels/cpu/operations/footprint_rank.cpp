#include "kernels/cpu/operations/footprint_rank.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "common/plan/border.h"
#include "kernels/cpu/nonlinear/simd_footprint.h"
#include "kernels/cpu/operations/volume_rank.h"
#include "kernels/cpu/padded_rows.h"

namespace sluice::cpu {
namespace {

// Finds a row of results from the keys under their footprints. A key is also wide enough to count
// a footprint's samples.
template <class Key>
class RowRanker {
 public:
  RowRanker(const FootprintRank& rank, const Source& input, std::size_t count)
      : ranking_(rank.ranking),
        all_(rank.samples()),
        keys_(KeysOf(input.shape.type)),
        count_(count),
        checkpoint_(input.checkpoint),
        lines_(4, count) {}

  void Rank(std::span<const Key* const> places, bool has_nan, float* out) {
    Key* const found = lines_[0];
    const int usual = ranking_.Upper(all_);
    if (has_nan) return RankAroundNan(places, out);
    if (usual == 0 || usual == all_ - 1) {
      checkpoint_.Spend(StepsFor(all_, count_));
      ExtremeKeys<Key>(places, usual != 0, count_, found);
    } else {
      Select(places, [usual](std::size_t /*x*/) { return usual; }, found);
    }
    std::transform(found, found + count_, out, [this](Key key) { return keys_.Value(key); });
  }

 private:
  template <class RankAt>
  void Select(std::span<const Key* const> places, const RankAt& rank_at, Key* found) {
    Key* const ranks = lines_[1];
    for (std::size_t x = 0; x < count_; ++x) ranks[x] = rank_at(x);
    checkpoint_.Spend(StepsFor(std::size_t{1} * all_ * keys_.bits, count_));
    SelectKeys<Key>(places, ranks, keys_.bits, count_, found);
  }

  void RankAroundNan(std::span<const Key* const> places, float* out) {
    Key* const present = lines_[2];
    Key* const upper = lines_[0];
    Key* const lower = ranking_.percent == Ranking::kMedian ? lines_[3] : upper;
    const auto at = [present](std::size_t x) { return static_cast<int>(present[x]); };
    CountKeysBelow<Key>(places, static_cast<Key>(Keys::kOfNaN), count_, present);
    Select(places, [&](std::size_t x) { return ranking_.Upper(at(x)); }, upper);
    if (lower != upper) Select(places, [&](std::size_t x) { return ranking_.Lower(at(x)); }, lower);
    for (std::size_t x = 0; x < count_; ++x) {
      const float high = keys_.Value(upper[x]);
      const float middle = lower[x] == upper[x] ? high : keys_.Value(lower[x]) / 2 + high / 2;
      out[x] = ranking_.Gives(at(x), all_) ? middle : kNaN;
    }
  }

  Ranking ranking_;
  int all_;
  Keys keys_;
  std::size_t count_;
  Checkpoint& checkpoint_;
  Rows<Key> lines_;
};

// The window has `depth` slices. The tile has one.
template <class Key>
void RankInFootprints(const FootprintRank& rank, int depth, const Operands& images,
                      const Rect& tile) {
  const Source& input = images.input;
  const Shape& shape = input.shape;
  const Keys keys = KeysOf(shape.type);
  const std::size_t samples = Samples(tile.width + rank.window.width - 1, shape);
  std::vector<std::optional<Source>> slices(depth);  // Unset outside the volume.
  for (int z = 0; z < depth; ++z) {
    const int source = BorderIndex(tile.z + z - depth / 2, shape.depth, rank.sampling.border);
    if (depth == 1) slices[z].emplace(input);
    if (depth > 1 && source != kOutside) slices[z].emplace(input.Slice(source), input.checkpoint);
  }
  const Target output = depth > 1 ? images.output.Slice(tile.z) : images.output;
  // Each of its rows has that row of every slice.
  RowRing<Key> ring(rank.window.height, samples * depth, input.checkpoint);
  RowRanker<Key> ranker(rank, input, Samples(tile.width, shape));
  FloatRows values(1, samples);
  std::vector<const Key*> places;
  int last_with_nan = -1;
  for (int y = 0; y < tile.height; ++y) {
    const auto rows = ring.MoveTo(y, y + rank.window.height, [&](int row, Key* out) {
      for (const std::optional<Source>& slice : slices) {
        if (slice)
          PaddedTile(*slice, rank.sampling, rank.window.bounds(), tile).LoadRow(row, values[0]);
        if (!slice) std::fill_n(values[0], samples, rank.sampling.border_value);
        out = std::transform(values[0], values[0] + samples, out,
                             [keys](float value) { return keys.Of(value); });
        if (keys.bits == 32 && std::any_of(values[0], values[0] + samples, IsNaN))
          last_with_nan = row;
      }
    });
    places.clear();
    for (const FootprintRank::Run& run : rank.runs) {
      for (int x = run.x; x < run.x + run.count; ++x)
        places.push_back(rows[run.y] + run.z * samples + Samples(x, shape));
    }
    ranker.Rank(places, last_with_nan >= y, values[0]);
    StoreRow(values[0], tile, y, output);
  }
}

TileWriter PrepareRanks(const FootprintRank& rank, int depth, SampleType type) {
  return std::bind_front(
      type == SampleType::kF32 ? RankInFootprints<std::uint32_t> : RankInFootprints<std::uint16_t>,
      std::cref(rank), depth);
}

}  // namespace

Tiling TilingOf(const FootprintRank& rank, const Shape& output) {
  return RingTiling(rank.window.bounds(), output, sizeof(std::uint32_t), rank.window.height + 4);
}

Tiling TilingOf(const VolumeRank& rank, const Shape& output) {
  return RingTiling(rank.window.bounds(), output, sizeof(std::uint32_t),
                    rank.window.height * rank.depth + 4);
}

TileWriter PrepareTiles(const FootprintRank& rank, const PassSetup& setup) {
  return PrepareRanks(rank, 1, setup.output.type);
}

TileWriter PrepareTiles(const VolumeRank& rank, const PassSetup& setup) {
  return PrepareRanks(rank, rank.depth, setup.output.type);
}

}  // namespace sluice::cpu
