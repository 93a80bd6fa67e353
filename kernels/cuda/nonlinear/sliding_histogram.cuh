#pragma once

#include "kernels/cuda/device/planes.cuh"

// Huang's method: a thread keeps the histogram of its window, and slides that down a column. An
// output then costs two rows of the window, and a short walk from the bin of the output before.
namespace sluice::cuda {

constexpr int kMostSamplesInHistogram = 65535;

struct RankInBin {
  int bin;
  int rank;
};

// A word has the counts of two bins. The words of kThreads threads alternate, so no two share a
// bank.
template <int kBins, int kThreads>
class SlidingHistogram {
 public:
  static constexpr int kWords = DivideUp(kBins, 2);
  static constexpr int kSharedBytes = kWords * kThreads * sizeof(unsigned);

  // `corner` is the first window's, in a plane of bins. That window lacks its last row so far.
  __device__ SlidingHistogram(unsigned* memory, const std::uint8_t* corner, int pitch,
                              Extent window)
      : words_(memory + ThreadIndex()), top_(corner), pitch_(pitch), window_(window) {
    for (int i = 0; i < kWords; ++i) words_[i * kThreads] = 0;
    for (int y = 0; y < window.height - 1; ++y) CountRow(top_ + y * pitch, 1);
  }

  // Around each output.
  __device__ __forceinline__ void AddLastRow() {
    CountRow(top_ + (window_.height - 1) * pitch_, 1);
  }
  __device__ __forceinline__ void MoveDown() {
    CountRow(top_, -1);
    top_ += pitch_;
  }

  [[nodiscard]] __device__ int CountOf(int bin) const {
    return static_cast<int>(words_[bin / 2 * kThreads] >> bin % 2 * 16 & 0xffff);
  }

  __device__ __forceinline__ RankInBin Find(int rank) {
    const auto both = [](unsigned word) { return static_cast<int>(word * 0x10001 >> 16); };
    while (below_ > rank) {
      bin_ -= 2;
      below_ -= both(words_[bin_ * (kThreads / 2)]);
    }
    unsigned word = words_[bin_ * (kThreads / 2)];
    while (below_ + both(word) <= rank) {
      below_ += both(word);
      bin_ += 2;
      word = words_[bin_ * (kThreads / 2)];
    }
    const int first = static_cast<int>(word & 0xffff);
    const int rest = rank - below_;
    return rest < first ? RankInBin{bin_, rest} : RankInBin{bin_ + 1, rest - first};
  }

 private:
  // No other thread has these words. An atomic addition is one instruction that nothing waits for.
  __device__ __forceinline__ void Count(int bin, int change) {
    atomicAdd(words_ + (bin & ~1) * (kThreads / 2), change + (bin & 1) * change * 0xffff);
    if (bin < bin_) below_ += change;
  }

  __device__ __forceinline__ void CountRow(const std::uint8_t* row, int change) {
    const std::uint8_t* const end = row + window_.width;
    for (; row + 8 <= end; row += 8) CountRun<8>(row, change);
    if (window_.width & 4) CountRun<4>(row, change);
    if (window_.width & 2) CountRun<2>(end - 3, change);
    CountRun<1>(end - 1, change);  // Sides are odd.
  }

  // The loads go first, as the compiler cannot move one past an addition.
  template <int kCount>
  __device__ __forceinline__ void CountRun(const std::uint8_t* run, int change) {
    int bins[kCount];
    for (int i = 0; i < kCount; ++i) bins[i] = run[i];
    for (const int bin : bins) Count(bin, change);
  }

  unsigned* words_;
  const std::uint8_t* top_;
  int pitch_;
  Extent window_;
  int bin_ = kBins / 4 * 2;  // Even.
  int below_ = 0;            // The samples in lower bins.
};

}  // namespace sluice::cuda
