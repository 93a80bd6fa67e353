// The samples of a small cell are sorted once. Each column of windows then keeps a pivot near its
// median, with a count of the samples below that, and looks along the sorted list from there. The
// idea is Ben Weiss's, in "Fast isotropic median filtering" (2025).

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>

#include "kernels/cpu/nonlinear/medians.h"
#include "kernels/cpu/nonlinear/simd_median.h"
#include "kernels/cpu/padded_rows.h"
#include "kernels/cpu/row_writer.h"

namespace sluice::cpu {
namespace {

constexpr std::size_t kBytesForRankedSample = 28;
constexpr std::size_t kStepsForLook = 4;
constexpr std::size_t kItemsAtOnce = 1 << 16;  // Between two visits to the checkpoint.

// In a larger cell less of the sorting goes on the halo, but a window's samples lie further apart.
Footprint CellFor(const Footprint& window) {
  const auto side = [](int length) {
    return std::clamp(3 * length / 2, 16, std::max(length, 256));
  };
  return {RoundUp(side(window.width), 16), side(window.height)};
}

struct Item {
  std::uint32_t key;
  std::uint16_t x;
  std::uint16_t y;
};

// A radix sort on the bits in which the keys differ. `spare` is as long as `items`.
void SortByKey(std::vector<Item>& items, std::vector<Item>& spare, std::uint32_t least,
               std::uint32_t most, Checkpoint& checkpoint) {
  const auto in_parts = [&](const auto& visit) {
    for (std::size_t first = 0; first < items.size(); first += kItemsAtOnce) {
      const auto part =
          std::span(items).subspan(first, std::min(kItemsAtOnce, items.size() - first));
      checkpoint.Spend(2 * part.size());
      for (const Item item : part) visit(item);
    }
  };
  const int bits = std::bit_width(most - least);
  const int passes = DivideUp(bits, std::min<int>(11, std::bit_width(items.size())));
  const int digit_bits = passes == 0 ? 0 : DivideUp(bits, passes);
  std::vector<std::uint32_t> starts(std::size_t{1} << digit_bits);
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const auto start_of = [=, all = starts.data(), mask = starts.size() - 1](Item item) -> auto& {
      return all[(item.key - least) >> shift & mask];
    };
    std::ranges::fill(starts, 0);
    in_parts([=](Item item) { ++start_of(item); });
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    in_parts([=, sorted = spare.data()](Item item) { sorted[start_of(item)++] = item; });
    items.swap(spare);
  }
}

// One channel of a cell with its halo, in the order of its keys.
class RankedCell {
 public:
  RankedCell(const Footprint& window, Checkpoint& checkpoint)
      : window_(window), checkpoint_(checkpoint) {}

  // `key_at(x, y)` reads a sample.
  template <class KeyAt>
  void Rank(int width, int height, const KeyAt& key_at) {
    width_ = width;
    const std::size_t count = static_cast<std::size_t>(width) * height;
    for (auto* list : {&items_, &spare_}) Resize(*list, count);
    for (auto* list : {&x_, &y_}) Resize(*list, count + kRanksAtOnce);
    Resize(grains_, count + kSlack);
    std::uint32_t least = ~0U;
    std::uint32_t most = 0;
    Item* item = items_.data();
    for (int y = 0; y < height; ++y) {
      checkpoint_.Spend(width);
      for (int x = 0; x < width; ++x) {
        const std::uint32_t key = key_at(x, y);
        least = std::min(least, key);
        most = std::max(most, key);
        *item++ = {key, static_cast<std::uint16_t>(x), static_cast<std::uint16_t>(y)};
      }
    }
    SortByKey(items_, spare_, least, most, checkpoint_);
    shift_ = std::max<int>(std::countr_zero(unsigned{kRanksAtOnce}), std::bit_width(count) - 15);
    for (std::size_t first = 0; first < count; first += kItemsAtOnce) {
      const std::size_t end = std::min(count, first + kItemsAtOnce);
      checkpoint_.Spend(2 * (end - first));
      for (std::size_t rank = first; rank < end; ++rank) {
        const Item sample = items_[rank];
        x_[rank] = sample.x;
        y_[rank] = sample.y;
        grains_[static_cast<std::size_t>(sample.y) * width + sample.x] = rank >> shift_;
      }
    }
    std::fill_n(&x_[count], kRanksAtOnce, std::numeric_limits<std::uint16_t>::max());
    pivots_.assign(width - window_.width + 1, {});
    limits_.resize(pivots_.size() + kSlack);
    changes_.resize(limits_.size());
    ranks_.resize(pivots_.size());
  }

  // Moves the windows to row `y`. The first is 0, and each is one more.
  void MoveTo(int y) {
    y_now_ = y;
    started_ = y > 0;
    if (y == 0) return;
    for (std::size_t x = 0; x < pivots_.size(); ++x) limits_[x] = pivots_[x].rank >> shift_;
    checkpoint_.Spend(StepsFor(window_.width, pivots_.size()));
    CountChanges(Grains(0, y + window_.height - 1), Grains(0, y - 1), window_.width,
                 std::span(limits_).first(pivots_.size()), changes_.data());
    for (std::size_t x = 0; x < pivots_.size(); ++x) pivots_[x].below += changes_[x];
  }

  // keys[x] = the key that has wanted[x] others before it in window x.
  void Select(std::span<const int> wanted, std::uint32_t* keys) {
    const RankedPlaces places{x_.data(), y_.data(), window_.width, window_.height};
    const std::size_t at_once = started_ ? 32 : 1;
    for (std::size_t x = 0; x < wanted.size(); x += at_once) {
      if (!started_ && x > 0) StartBeside(static_cast<int>(x));
      checkpoint_.Spend(kStepsForLook *
                        SelectRanks(places, static_cast<int>(x), y_now_, 1 << shift_,
                                    wanted.subspan(x, std::min(at_once, wanted.size() - x)),
                                    &pivots_[x], &ranks_[x]));
    }
    started_ = true;
    for (std::size_t x = 0; x < wanted.size(); ++x) keys[x] = items_[ranks_[x]].key;
  }

 private:
  template <class T>
  void Resize(std::vector<T>& list, std::size_t count) {
    count <= list.size() ? list.resize(count) : checkpoint_.FillWithZeros(list, count);
  }

  [[nodiscard]] const std::int16_t* Grains(int x, int y) const {
    return &grains_[static_cast<std::size_t>(y) * width_ + x];
  }

  // In the first row, a window takes its pivot from the one on its left.
  void StartBeside(int x) {
    Pivot& pivot = pivots_[x] = pivots_[x - 1];
    const int limit = pivot.rank >> shift_;
    checkpoint_.Spend(window_.height);
    for (int y = 0; y < window_.height; ++y) {
      pivot.below += static_cast<int>(*Grains(x + window_.width - 1, y) < limit) -
                     static_cast<int>(*Grains(x - 1, y) < limit);
    }
  }

  Footprint window_;
  Checkpoint& checkpoint_;
  int width_ = 0;
  int shift_ = 0;  // Pivots are multiples of 2 to this power, so that they compare in 16 bits.
  int y_now_ = 0;
  bool started_ = false;  // Every window has a pivot.
  std::vector<Item> items_;
  std::vector<Item> spare_;
  std::vector<std::uint16_t> x_;
  std::vector<std::uint16_t> y_;
  std::vector<std::int16_t> grains_;  // For each place, its rank without the low shift_ bits.
  std::vector<Pivot> pivots_;
  std::vector<std::int16_t> limits_;
  std::vector<std::int16_t> changes_;
  std::vector<int> ranks_;
};

std::uint32_t MeanOfKeys(std::uint32_t one, std::uint32_t other) {
  const auto half = [](std::uint32_t key) {
    return std::bit_cast<float>(BitsOfKey(key, SampleType::kF32)) / 2;
  };
  return KeyOfFloat(half(one) + half(other));
}

// The medians of one row of a cell's windows, each of which holds so many NaNs. Those sort last.
void SelectBesideNans(const Median& median, RankedCell& cell, std::span<const int> nans,
                      std::uint32_t* keys) {
  const int area = median.window.width * median.window.height;
  const Ranking& ranking = median.ranking;
  const bool averages = ranking.skips_nan && ranking.percent == Ranking::kMedian;
  std::vector<int> wanted(nans.size());
  std::vector<std::uint32_t> lower(nans.size());
  std::ranges::transform(nans, wanted.begin(),
                         [&](int absent) { return ranking.Upper(area - absent); });
  cell.Select(wanted, keys);
  if (averages) {
    std::ranges::transform(nans, wanted.begin(),
                           [&](int absent) { return ranking.Lower(area - absent); });
    cell.Select(wanted, lower.data());
  }
  for (std::size_t x = 0; x < nans.size(); ++x) {
    if (!ranking.Gives(area - nans[x], area)) {
      keys[x] = kKeyOfNan;
    } else if (averages && nans[x] % 2 == 1) {
      keys[x] = MeanOfKeys(lower[x], keys[x]);
    }
  }
}

// Calls `write(y, keys)` for each row of windows in one channel of a cell.
template <class KeyAt, class Write>
void WriteCell(const Median& median, RankedCell& cell, const Rect& size, bool may_have_nan,
               const KeyAt& key_at, const Write& write) {
  const auto [width, height, round] = median.window;
  const int columns = size.width + width - 1;
  cell.Rank(columns, size.height + height - 1, key_at);
  const std::vector<int> middle(size.width, median.ranking.Upper(width * height));
  std::vector<std::uint32_t> keys(size.width);
  std::vector<int> in_column(may_have_nan ? columns : 0);
  std::vector<int> in_window(size.width);
  const auto count_nans = [&](int y, int sign) {
    for (int x = 0; x < std::ssize(in_column); ++x)
      in_column[x] += key_at(x, y) == kKeyOfNan ? sign : 0;
  };
  for (int y = 0; y < height - 1; ++y) count_nans(y, 1);
  for (int y = 0; y < size.height; ++y) {
    cell.MoveTo(y);
    count_nans(y + height - 1, 1);
    if (std::ranges::any_of(in_column, std::identity())) {
      int sum = std::reduce(in_column.begin(), in_column.begin() + width - 1);
      for (int x = 0; x < size.width; sum -= in_column[x++])
        in_window[x] = sum += in_column[x + width - 1];
      SelectBesideNans(median, cell, in_window, keys.data());
    } else {
      cell.Select(middle, keys.data());
    }
    count_nans(y, -1);
    write(y, keys);
  }
}

template <class Key>
void WriteCells(const Median& median, const Operands& images, const Rect& tile) {
  const Shape& shape = images.input.shape;
  const Footprint most = CellFor(median.window);
  const int cell_height = DivideUp(tile.height, DivideUp(tile.height, most.height));
  const PaddedTile padded(images.input, median.sampling, median.window.bounds(), tile);
  RowRing<Key> ring(cell_height + median.window.height - 1, padded.samples(),
                    images.input.checkpoint);
  RowWriter<Key> writer(images.output, tile, cell_height);
  RankedCell cell(median.window, images.input.checkpoint);
  const std::size_t stride = shape.channels;
  int last_with_nan = -1;
  for (int top = 0; top < tile.height; top += cell_height) {
    const int height = std::min(cell_height, tile.height - top);
    const auto rows =
        ring.MoveTo(top, top + height + median.window.height - 1, [&](int row, Key* keys) {
          if (padded.LoadKeys(row, keys)) last_with_nan = row;
        });
    for (int left = 0; left < tile.width; left += most.width) {
      for (std::size_t first = Samples(left, shape); first < Samples(left + 1, shape); ++first) {
        WriteCell(
            median, cell, {0, 0, std::min(most.width, tile.width - left), height},
            last_with_nan >= top,
            [=](int x, int y) -> std::uint32_t { return rows[y][first + x * stride]; },
            [&](int y, std::span<const std::uint32_t> keys) {
              Key* const out = writer[top + y] + first;
              for (std::size_t x = 0; x < keys.size(); ++x)
                out[x * stride] = BitsOfKey(keys[x], shape.type);
            });
      }
    }
    writer.Store(top, height);
  }
}

}  // namespace

Tiling RankTiling(const Median& median, const Shape& output) {
  const Footprint& window = median.window;
  const Footprint cell = CellFor(window);
  const auto bytes = [=](const Rect& tile) {
    const std::size_t rows = std::min(cell.height, tile.height) + window.height;
    return rows * (2 * Samples(tile.width + window.width, output) * SampleBytes(output.type) +
                   kBytesForRankedSample * (std::min(cell.width, tile.width) + window.width));
  };
  const int cells_across = std::max(1, 512 / output.channels / cell.width);
  return {LargestTile(output, 1, {cells_across * cell.width, cell.height}), bytes};
}

void WriteMediansByRanks(const Median& median, const Operands& images, const Rect& tile) {
  WithKeyType(images.input.shape.type,
              [&]<class Key>(Key) { WriteCells<Key>(median, images, tile); });
}

}  // namespace sluice::cpu
