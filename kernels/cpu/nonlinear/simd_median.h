#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/cpu/nonlinear/median_network.h"
#include "kernels/cpu/simd.h"

// The inner loops of the three ways to a median. Buffers need kSlack.
namespace sluice::cpu {

// The networks of these windows are built into the program, and keep their values in registers.
constexpr bool HasCompiledNetwork(int width, int height) {
  return width == height && width >= 3 && width <= 7;
}
constexpr int kCompiledOutputs = 8;
constexpr std::size_t kSlotBytes = 128;

// out[i][x] = the median of the window that begins at rows[i][x], whose columns lie `stride` apart.
// It reads `count` keys and writes as many samples, but no fewer than kSlack.
template <class Key>
struct NetworkRun {
  std::span<const Key* const> rows;
  std::span<Key* const> out;
  std::size_t stride = 1;
  std::size_t count = 0;
  Prefetch ahead;
  SampleType type = SampleType::kU8;
};

template <class Key>
void RunCompiledNetwork(int side, const NetworkRun<Key>& run);
// `slots` has kSlotBytes for each, and starts on a cache line.
template <class Key>
void RunNetwork(const MedianNetwork& network, const NetworkRun<Key>& run, Key* slots);

// A byte's high half chooses one of 16 coarse bins, and its low half one of 16 fine bins in that.
// Each bin also counts those before it.
constexpr std::size_t kBins = 16;

// Histograms of the columns of one channel, as far as a window reaches down.
struct ColumnHistograms {
  // Of the 1 + kBins planes, the first has the coarse bins and the others the fine ones.
  [[nodiscard]] std::uint8_t* At(std::size_t plane, std::size_t column) const {
    return counts + plane * pitch + column * kBins;
  }

  std::uint8_t* counts = nullptr;
  std::size_t pitch = 0;
  std::size_t columns = 0;
  std::size_t stride = 1;  // Between the samples of a row.
};

// Counts one row, and takes back another unless that is null.
void MoveHistograms(const ColumnHistograms& histograms, const std::uint8_t* entering,
                    const std::uint8_t* leaving);
// For each run of `width` columns, writes the value that has `rank` others before it.
void SelectFromHistograms(const ColumnHistograms& histograms, int width, int rank,
                          std::uint8_t* out);

constexpr int kRanksAtOnce = 64;

// Where the samples of a cell lie, in the order of their values. There are kRanksAtOnce more, which
// lie in no window.
struct RankedPlaces {
  const std::uint16_t* x = nullptr;
  const std::uint16_t* y = nullptr;
  int width = 1;  // Of a window.
  int height = 1;
};

// A multiple of kRanksAtOnce, and how many of a window's samples have a lower rank.
struct Pivot {
  int rank = 0;
  int below = 0;
};

// ranks[i] = the rank in the cell of the sample that has wanted[i] others before it, in the window
// that begins at (x + i, y). The search starts at pivots[i], which it moves to the last multiple of
// `grain` before the answer. Returns how often it looked at kRanksAtOnce samples.
std::size_t SelectRanks(const RankedPlaces& places, int x, int y, int grain,
                        std::span<const int> wanted, Pivot* pivots, int* ranks);

// changes[x] = how many more of the `width` numbers from entering[x] are below limits[x], than of
// those from leaving[x].
void CountChanges(const std::int16_t* entering, const std::int16_t* leaving, int width,
                  std::span<const std::int16_t> limits, std::int16_t* changes);

}  // namespace sluice::cpu
