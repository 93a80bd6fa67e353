#pragma once

#include <vector_types.h>

#include <vector>

#include "kernels/cuda/tensor/separable_chain.h"

// A chain's banded matrices, cut up as the lanes of a warp hold them. A section is what 16
// columns of outputs need, or 16 rows of inputs. Nothing here calls the GPU.
namespace sluice::cuda {

// The matrices of 16 inputs each that 16 outputs of one term read, or eight of two terms.
constexpr int MatricesAcross(int terms, int reach) { return (16 / terms + 2 * reach) / 16; }
// The groups of eight rows of outputs that 16 rows of inputs reach.
constexpr int GroupsDown(int reach) { return (16 + 2 * reach) / 8; }

// Weights differ only near the ends of a line, so a long line has the sections of a short one, with
// this one repeated.
constexpr int kMiddleSection = 4;
constexpr int kFurthestUnevenReach = 20;
constexpr bool HasMiddle(int size) { return size >= 112; }
constexpr int ShortLine(int size) { return HasMiddle(size) ? 112 + size % 16 : size; }
constexpr int SectionOf(int index, int size) {
  const int moved = index - (size - ShortLine(size)) / 16;
  if (index < kMiddleSection) return index;
  return moved < kMiddleSection ? kMiddleSection : moved;
}

class SeparableBands {
 public:
  // It borrows the chain. `terms` and `reach` are those of the code, and may be more than it needs.
  // A sample of one stands for `sample_unit`.
  SeparableBands(const SeparableChain& chain, int terms, int reach, double sample_unit);

  // What a final sum of one stands for.
  [[nodiscard]] double unit() const { return unit_; }

  // Both append the sections of a line, or the only one of a uniform chain. Across, each matrix is
  // the lanes' high halves and then their low halves. Down, each group is the lanes' two words of
  // high halves and two of low. With two terms, a section has that for each eight places.
  void AppendAcross(int width, std::vector<uint4>& fragments) const;
  void AppendDown(int height, std::vector<uint4>& fragments) const;

 private:
  const SeparableChain& chain_;
  int terms_;
  int reach_;
  std::vector<double> gains_across_;
  std::vector<double> gains_down_;
  double unit_ = 1;
};

}  // namespace sluice::cuda
