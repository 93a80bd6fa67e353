#include "kernels/cpu/nonlinear/simd_median.h"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/cpu/nonlinear/compiled_networks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/nonlinear/simd_median.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::cpu::HWY_NAMESPACE {
namespace {

// As BitsOfKey.
template <class Keys>
HWY_INLINE Keys SamplesOf(Keys keys, SampleType type) {
  const hn::DFromV<Keys> tag;
  using Key = hn::TFromV<Keys>;
  if constexpr (sizeof(Key) == 1) {
    return keys;
  } else if constexpr (sizeof(Key) == 2) {
    return hn::Xor(keys, hn::Set(tag, BitsOfKey(0, type)));
  } else {
    const auto positive = hn::BitCast(
        tag, hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<decltype(tag)>(), keys)));
    return hn::Xor(keys, hn::Or(hn::Not(positive), hn::SignBit(tag)));
  }
}

// Takes one step on `kVectors` from `x`. `slots` has that many for each.
template <std::size_t kVectors, class Key>
HWY_INLINE void TakeStep(const NetworkStep& step, const NetworkRun<Key>& run, std::size_t x,
                         Key* slots) {
  const hn::Repartition<Key, Floats> tag;
  constexpr std::size_t kStep = hn::MaxLanes(tag);
  constexpr std::size_t kSlot = kVectors * kStep;
  if (HWY_LIKELY(step.kind == NetworkStep::Kind::kExchange)) {
    const Key* const one = slots + step.a * kSlot;
    const Key* const other = slots + step.b * kSlot;
    Key* const low = slots + step.low * kSlot;
    Key* const high = slots + step.high * kSlot;
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < kSlot; i += kStep) {
      const auto a = hn::Load(tag, one + i);
      const auto b = hn::Load(tag, other + i);
      hn::Store(hn::Min(a, b), tag, low + i);
      hn::Store(hn::Max(a, b), tag, high + i);
    }
    return;
  }
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < kSlot; i += kStep) {
    if (step.kind == NetworkStep::Kind::kLoad) {
      hn::Store(hn::LoadU(tag, run.rows[step.b] + x + step.a * run.stride + i), tag,
                slots + step.low * kSlot + i);
    } else {
      hn::StoreU(SamplesOf(hn::Load(tag, slots + step.a * kSlot + i), run.type), tag,
                 run.out[step.b] + x + i);
    }
  }
}

// With the steps unrolled, the compiler keeps the slots in registers as far as they go.
template <int kSide, class Key>
HWY_FLATTEN void RunCompiled(NetworkRun<Key> run) {
  constexpr std::size_t kStep = hn::MaxLanes(hn::Repartition<Key, Floats>());
  std::array<const Key*, kCompiledOutputs + kSide - 1> rows{};
  std::array<Key*, kCompiledOutputs> out{};
  std::copy_n(run.rows.begin(), rows.size(), rows.begin());
  std::copy_n(run.out.begin(), out.size(), out.begin());
  run.rows = rows;
  run.out = out;
  ForEachBlock<kStep>(run.count, run.ahead, [&](std::size_t x) HWY_ATTR {
    HWY_ALIGN Key slots[kCompiledNetwork<kSide>.slots * kStep];
#pragma GCC unroll 1024
    for (std::size_t i = 0; i < kCompiledNetwork<kSide>.count; ++i) {
      TakeStep<1>(kCompiledNetwork<kSide>.steps[i], run, x, slots);
    }
  });
}

// kBins counts of 16 bits, in as many vectors as that takes.
class WindowBins {
 public:
  HWY_INLINE WindowBins() {
    for (auto& part : parts_) part = hn::Zero(Words());
  }

  HWY_INLINE void Add(const std::uint8_t* column) {
    for (std::size_t i = 0; i < kParts; ++i) parts_[i] = hn::Add(parts_[i], Widened(column, i));
  }
  HWY_INLINE void Replace(const std::uint8_t* leaving, const std::uint8_t* entering) {
    for (std::size_t i = 0; i < kParts; ++i) {
      parts_[i] = hn::Add(parts_[i], hn::Sub(Widened(entering, i), Widened(leaving, i)));
    }
  }

  // The bin of the sample that has `rank` others before it.
  [[nodiscard]] HWY_INLINE std::size_t Find(int rank) const {
    std::size_t bin = 0;
    for (const auto& part : parts_) {
      bin += hn::CountTrue(Words(), hn::Eq(hn::Min(part, hn::Set(Words(), rank)), part));
    }
    return bin;
  }

  HWY_INLINE void Store(std::uint16_t* counts) const {
    for (std::size_t i = 0; i < kParts; ++i) hn::Store(parts_[i], Words(), counts + i * kStep);
  }

 private:
  using Words = hn::CappedTag<std::uint16_t, kBins>;
  static constexpr std::size_t kStep = hn::MaxLanes(Words());
  static constexpr std::size_t kParts = kBins / kStep;

  static HWY_INLINE hn::Vec<Words> Widened(const std::uint8_t* column, std::size_t part) {
    return hn::PromoteTo(Words(),
                         hn::LoadU(hn::Rebind<std::uint8_t, Words>(), column + part * kStep));
  }

  hn::Vec<Words> parts_[kParts];
};

// The bins of the window at `to`, from those at `from` unless that is too far.
template <class Column>
HWY_INLINE WindowBins Moved(WindowBins window, const Column& column, int width, int from, int to) {
  if (2 * (to - from) > width) {
    window = {};
    for (int at = to; at < to + width; ++at) window.Add(column(at));
  } else {
    for (int at = from; at < to; ++at) window.Replace(column(at), column(at + width));
  }
  return window;
}

// Bit i says whether the sample of rank `first` + i lies in the window that begins at (x, y).
HWY_INLINE std::uint64_t InWindow(const RankedPlaces& places, int first, int x, int y) {
  const hn::Repartition<std::uint16_t, Floats> words;
  const hn::RebindToSigned<decltype(words)> numbers;
  const hn::Repartition<std::int8_t, Floats> bytes;
  // Zero inside the window.
  const auto outside = [&](std::size_t at) HWY_ATTR {
    const auto beyond = [&](const std::uint16_t* all, int start, int side) HWY_ATTR {
      return hn::SaturatedSub(hn::Sub(hn::LoadU(words, all + first + at), hn::Set(words, start)),
                              hn::Set(words, side - 1));
    };
    return hn::BitCast(
        numbers, hn::Or(beyond(places.x, x, places.width), beyond(places.y, y, places.height)));
  };
  std::uint64_t bits = 0;
  HWY_UNROLL(4)
  for (std::size_t at = 0; at < kRanksAtOnce; at += hn::MaxLanes(bytes)) {
    const auto both = hn::OrderedDemote2To(bytes, outside(at), outside(at + hn::MaxLanes(words)));
    bits |= hn::BitsFromMask(bytes, hn::Eq(both, hn::Zero(bytes))) << at;
  }
  return bits;
}

// The place of the set bit that has `before` others below it.
HWY_INLINE int NthBit(std::uint64_t bits, int before) {
  int place = 0;
  HWY_UNROLL(6)
  for (int half = 32; half > 0; half /= 2) {
    const int lower = std::popcount(bits >> place & ((std::uint64_t{1} << half) - 1));
    const int beyond = -static_cast<int>(before >= lower);  // A branch would often be mispredicted.
    before -= lower & beyond;
    place += half & beyond;
  }
  return place;
}

}  // namespace

template <class Key>
void RunCompiledNetworkHere(int side, const NetworkRun<Key>& run) {
  if (side == 3) return RunCompiled<3>(run);
  side == 5 ? RunCompiled<5>(run) : RunCompiled<7>(run);
}

template <class Key>
HWY_FLATTEN void RunNetworkHere(const MedianNetwork& network, NetworkRun<Key> run, Key* slots) {
  const std::span steps(network.steps);
  ForEachBlock<kSlotBytes / sizeof(Key)>(run.count, run.ahead, [&](std::size_t x) HWY_ATTR {
    for (const NetworkStep& step : steps)
      TakeStep<kSlotBytes / sizeof(Vector)>(step, run, x, slots);
  });
}

HWY_FLATTEN void MoveHistogramsHere(ColumnHistograms histograms, const std::uint8_t* entering,
                                    const std::uint8_t* leaving) {
  static constexpr auto kOnes = [] {
    std::array<std::uint8_t, 2 * kBins> ones{};
    std::fill_n(ones.begin() + kBins, kBins, 1);
    return ones;
  }();
  const hn::FixedTag<std::uint8_t, kBins> tag;
  const auto from = [&](std::size_t bin) HWY_ATTR { return hn::LoadU(tag, &kOnes[kBins - bin]); };
  for (std::size_t x = 0; x < histograms.columns; ++x) {
    const std::size_t added = entering[x * histograms.stride];
    auto coarse = hn::Add(hn::Load(tag, histograms.At(0, x)), from(added / kBins));
    std::uint8_t* fine = histograms.At(1 + added / kBins, x);
    hn::Store(hn::Add(hn::Load(tag, fine), from(added % kBins)), tag, fine);
    if (leaving != nullptr) {
      const std::size_t removed = leaving[x * histograms.stride];
      coarse = hn::Sub(coarse, from(removed / kBins));
      fine = histograms.At(1 + removed / kBins, x);
      hn::Store(hn::Sub(hn::Load(tag, fine), from(removed % kBins)), tag, fine);
    }
    hn::Store(coarse, tag, histograms.At(0, x));
  }
}

// The coarse bins of all windows come first, so that no branch of the fine ones waits for them.
// Fine bins are brought up to date only when a median falls among them.
HWY_FLATTEN void SelectFromHistogramsHere(ColumnHistograms histograms, int width, int rank,
                                          std::uint8_t* out) {
  constexpr int kAtOnce = 256;
  const int count = static_cast<int>(histograms.columns) - width + 1;
  WindowBins coarse;
  for (int x = 0; x < width - 1; ++x) coarse.Add(histograms.At(0, x));
  WindowBins fine[kBins];
  std::array<int, kBins> fine_at{};
  fine_at.fill(-width);
  static constexpr std::array<std::uint8_t, kBins> kEmpty{};
  for (int first = 0; first < count; first += kAtOnce) {
    const int end = std::min(count, first + kAtOnce);
    std::uint16_t bins[kAtOnce];
    HWY_ALIGN std::uint16_t counts[kAtOnce][kBins];
    for (int x = first; x < end; ++x) {
      coarse.Replace(x == 0 ? kEmpty.data() : histograms.At(0, x - 1),
                     histograms.At(0, x + width - 1));
      bins[x - first] = coarse.Find(rank);
      coarse.Store(counts[x - first]);
    }
    for (int x = first; x < end;) {
      const std::size_t bin = bins[x - first];
      const auto column = [&](int at) { return histograms.At(1 + bin, at); };
      WindowBins window = Moved(fine[bin], column, width, fine_at[bin], x);
      for (;; ++x) {
        const int before = bin == 0 ? 0 : counts[x - first][bin - 1];
        out[x * histograms.stride] = bin * kBins + window.Find(rank - before);
        if (x + 1 == end || bins[x + 1 - first] != bin) break;
        window.Replace(column(x), column(x + width));
      }
      fine[bin] = window;
      fine_at[bin] = x++;
    }
  }
}

HWY_FLATTEN std::size_t SelectRanksHere(RankedPlaces places, int x, int y, int grain,
                                        std::span<const int> wanted, Pivot* pivots, int* ranks) {
  std::size_t looks = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i, ++x) {
    auto [rank, below] = pivots[i];
    std::uint64_t bits = 0;
    const auto look = [&]() HWY_ATTR {
      ++looks;
      bits = InWindow(places, rank, x, y);
      return std::popcount(bits);
    };
    const auto go_back = [&]() HWY_ATTR {
      rank -= kRanksAtOnce;
      below -= look();
    };
    if (below > wanted[i]) {
      while (below > wanted[i]) go_back();
    } else {
      for (int inside = look(); below + inside <= wanted[i]; inside = look()) {
        below += inside;
        rank += kRanksAtOnce;
      }
    }
    ranks[i] = rank + NthBit(bits, wanted[i] - below);
    while ((rank & (grain - 1)) != 0) go_back();
    pivots[i] = {rank, below};
  }
  return looks;
}

void CountChangesHere(const std::int16_t* entering, const std::int16_t* leaving, int width,
                      std::span<const std::int16_t> limits, std::int16_t* changes) {
  const hn::Repartition<std::int16_t, Floats> tag;
  for (std::size_t x = 0; x < limits.size(); x += hn::Lanes(tag)) {
    const auto limit = hn::LoadU(tag, limits.data() + x);
    auto fewer = hn::Zero(tag);
    auto more = hn::Zero(tag);
    for (std::size_t at = x; at < x + width; ++at) {
      more = hn::Sub(more, hn::VecFromMask(tag, hn::Lt(hn::LoadU(tag, entering + at), limit)));
      fewer = hn::Sub(fewer, hn::VecFromMask(tag, hn::Lt(hn::LoadU(tag, leaving + at), limit)));
    }
    hn::StoreU(hn::Sub(more, fewer), tag, changes + x);
  }
}

}  // namespace sluice::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::cpu {

template <class Key>
void RunCompiledNetwork(int side, const NetworkRun<Key>& run) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(RunCompiledNetworkHere<Key>)(side, run);
}

template <class Key>
void RunNetwork(const MedianNetwork& network, const NetworkRun<Key>& run, Key* slots) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(RunNetworkHere<Key>)(network, run, slots);
}

template decltype(RunCompiledNetwork<std::uint8_t>) RunCompiledNetwork;
template decltype(RunCompiledNetwork<std::uint16_t>) RunCompiledNetwork;
template decltype(RunCompiledNetwork<std::uint32_t>) RunCompiledNetwork;
template decltype(RunNetwork<std::uint8_t>) RunNetwork;
template decltype(RunNetwork<std::uint16_t>) RunNetwork;
template decltype(RunNetwork<std::uint32_t>) RunNetwork;

HWY_EXPORT(MoveHistogramsHere);
HWY_EXPORT(SelectFromHistogramsHere);
HWY_EXPORT(SelectRanksHere);
HWY_EXPORT(CountChangesHere);

void MoveHistograms(const ColumnHistograms& histograms, const std::uint8_t* entering,
                    const std::uint8_t* leaving) {
  HWY_DYNAMIC_DISPATCH(MoveHistogramsHere)(histograms, entering, leaving);
}

void SelectFromHistograms(const ColumnHistograms& histograms, int width, int rank,
                          std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(SelectFromHistogramsHere)(histograms, width, rank, out);
}

std::size_t SelectRanks(const RankedPlaces& places, int x, int y, int grain,
                        std::span<const int> wanted, Pivot* pivots, int* ranks) {
  return HWY_DYNAMIC_DISPATCH(SelectRanksHere)(places, x, y, grain, wanted, pivots, ranks);
}

void CountChanges(const std::int16_t* entering, const std::int16_t* leaving, int width,
                  std::span<const std::int16_t> limits, std::int16_t* changes) {
  HWY_DYNAMIC_DISPATCH(CountChangesHere)(entering, leaving, width, limits, changes);
}

}  // namespace sluice::cpu
#endif
