#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

// A network of comparisons that finds the medians of a column of windows, one below the other. They
// share most of the work: each row is sorted once, and rows that several windows hold are merged
// once. The idea is Andrew Adams's, in "Fast median filters using separable sorting networks"
// (2021).
namespace sluice::cpu {

// Its values are in numbered slots.
struct NetworkStep {
  enum class Kind : std::uint8_t {
    kLoad,      // The sample in column `a` of row `b` goes to slot `low`.
    kExchange,  // The lesser of slots `a` and `b` goes to `low`, and the greater to `high`.
    kStore,     // Slot `a` is the median of window `b`.
  };

  Kind kind = Kind::kLoad;
  std::uint16_t a = 0;
  std::uint16_t b = 0;
  std::uint16_t low = 0;
  std::uint16_t high = 0;
};

struct MedianNetwork {
  int outputs = 0;
  int slots = 0;
  std::vector<NetworkStep> steps;
};

class MedianNetworkBuilder {
 public:
  // For windows of odd sides. `outputs` is a power of two.
  static constexpr MedianNetwork Build(int width, int height, int outputs) {
    MedianNetworkBuilder builder(width, height);
    // More windows than this have too few rows in common.
    const auto group = std::min<int>(outputs, std::bit_floor(height * 2U / 3 + 1));
    for (int first = 0; first < outputs; first += group) {
      builder.Select(first, group, {.top = first + group - 1, .bottom = first + group - 1});
    }
    return builder.InSlots(outputs);
  }

 private:
  using List = std::vector<int>;  // Of values, each of which is written once.

  struct Node {
    NetworkStep::Kind kind;
    int a;
    int b;
  };

  // Of the rows that a group of windows shares, the samples that can still be a median of one.
  struct Candidates {
    List sorted;
    int dropped_below = 0;
    int top = 0;
    int bottom = 0;
  };

  struct Merged {
    int top;
    int bottom;
    List sorted;
  };

  constexpr MedianNetworkBuilder(int width, int height) : width_(width), height_(height) {}

  // Node n makes the values 2n and 2n + 1.
  constexpr int Add(NetworkStep::Kind kind, int a, int b) {
    nodes_.push_back({kind, a, b});
    return 2 * (static_cast<int>(nodes_.size()) - 1);
  }

  // Batcher's odd-even merge, for any two lengths.
  constexpr List Merge(const List& one, const List& other) {
    if (one.empty() || other.empty()) return one.empty() ? other : one;
    if (one.size() == 1 && other.size() == 1) {
      const int low = Add(NetworkStep::Kind::kExchange, one[0], other[0]);
      return {low, low + 1};
    }
    const auto every_other = [](const List& list, std::size_t first) {
      List part;
      for (std::size_t i = first; i < list.size(); i += 2) part.push_back(list[i]);
      return part;
    };
    const List even = Merge(every_other(one, 0), every_other(other, 0));
    const List odd = Merge(every_other(one, 1), every_other(other, 1));
    List all{even[0]};
    for (std::size_t i = 0; i < std::max(odd.size(), even.size() - 1); ++i) {
      if (i >= odd.size() || i + 1 >= even.size()) {
        all.push_back(i < odd.size() ? odd[i] : even[i + 1]);
        continue;
      }
      const int low = Add(NetworkStep::Kind::kExchange, odd[i], even[i + 1]);
      all.insert(all.end(), {low, low + 1});
    }
    return all;
  }

  constexpr List Sorted(std::span<const int> values) {
    if (values.size() == 1) return {values[0]};
    const List first = Sorted(values.first(values.size() / 2));
    return Merge(first, Sorted(values.subspan(values.size() / 2)));
  }

  // Ranges are cut at the roundest row in them, so that neighbouring groups meet the same parts.
  constexpr List SortedRows(int top, int bottom) {
    if (top == bottom) return {};
    for (const Merged& known : merged_) {
      if (known.top == top && known.bottom == bottom) return known.sorted;
    }
    List sorted;
    if (bottom - top == 1) {
      for (int x = 0; x < width_; ++x) sorted.push_back(Add(NetworkStep::Kind::kLoad, x, top));
      sorted = Sorted(sorted);
    } else {
      const auto unit = static_cast<int>(std::bit_floor(static_cast<unsigned>((top + 1) ^ bottom)));
      const int cut = bottom / unit * unit - 1;
      const List upper = SortedRows(top, cut);
      sorted = Merge(upper, SortedRows(cut, bottom));
    }
    merged_.push_back({top, bottom, sorted});
    return sorted;
  }

  // Finds the medians of `count` windows from `first`.
  constexpr void Select(int first, int count, Candidates known) {
    const int top = first + count - 1;
    const int bottom = first + height_;
    const List more =
        top < known.top ? SortedRows(top, known.top) : SortedRows(known.bottom, bottom);
    const List all = Merge(known.sorted, more);
    const int rank = width_ * height_ / 2 - known.dropped_below;
    const int lowest = std::max(0, rank - (count - 1) * width_);
    const int end = std::min(rank + 1, static_cast<int>(all.size()));
    known = {{all.begin() + lowest, all.begin() + end}, known.dropped_below + lowest, top, bottom};
    if (count == 1) {
      Add(NetworkStep::Kind::kStore, known.sorted.front(), first);
      return;
    }
    Select(first, count / 2, known);
    Select(first + count / 2, count / 2, known);
  }

  // Goes backwards, so that it drops what no median needs, and a slot is free above the step that
  // writes it. Slot 0 takes the unused halves of exchanges.
  [[nodiscard]] constexpr MedianNetwork InSlots(int outputs) const {
    MedianNetwork network{.outputs = outputs, .slots = 1};
    std::vector<std::uint16_t> slot_of(2 * nodes_.size());
    std::vector<std::uint16_t> free;
    const auto read = [&](int value) {
      if (slot_of[value] != 0) return slot_of[value];
      if (free.empty()) free.push_back(network.slots++);
      slot_of[value] = free.back();
      free.pop_back();
      return slot_of[value];
    };
    for (std::size_t n = nodes_.size(); n-- > 0;) {
      const auto [kind, a, b] = nodes_[n];
      NetworkStep step{kind, static_cast<std::uint16_t>(a), static_cast<std::uint16_t>(b),
                       slot_of[2 * n], slot_of[2 * n + 1]};
      if (kind != NetworkStep::Kind::kStore && step.low == 0 && step.high == 0) continue;
      if (step.low != 0) free.push_back(step.low);
      if (step.high != 0) free.push_back(step.high);
      if (kind != NetworkStep::Kind::kLoad) step.a = read(a);
      if (kind == NetworkStep::Kind::kExchange) step.b = read(b);
      network.steps.push_back(step);
    }
    std::ranges::reverse(network.steps);
    return network;
  }

  int width_;
  int height_;
  std::vector<Node> nodes_;
  std::vector<Merged> merged_;
};

}  // namespace sluice::cpu
