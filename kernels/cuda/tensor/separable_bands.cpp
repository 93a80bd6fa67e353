#include "kernels/cuda/tensor/separable_bands.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/cuda/tensor/split_taps.h"

namespace sluice::cuda {
namespace {

constexpr int kLanes = 32;
// A sum across of one stands for about so many levels, so its halves tell 2^-21 of a level apart.
constexpr double kLevelsInSumAcross = 16;
// The taps down keep 27 bits with this much of a half's range.
constexpr double kLeastShareOfRange = 0x1p-12;

// No place's weights add up to more.
double AbsoluteSumOf(std::span<const Factor> factors) {
  double product = 1;
  for (const Factor& factor : factors) {
    double sum = 0;
    for (const float tap : factor.taps) sum += std::abs(tap);
    product *= sum;
  }
  return product;
}

// A matrix times a gain, in halves.
class MatrixInHalves {
 public:
  MatrixInHalves(const BandedMatrix& matrix, double gain)
      : reach_(matrix.reach), size_(matrix.size) {
    taps_.reserve(matrix.weights.size());
    for (const double weight : matrix.weights) taps_.push_back(SplitIntoHalves(weight * gain));
  }

  // The high halves, and the low, of two of a place's weights.
  [[nodiscard]] uint2 Pair(int place, int first, int second) const {
    const auto at = [&](int offset) {
      if (std::abs(offset) > reach_) return SplitTap{};
      return taps_[std::clamp(place, 0, size_ - 1) * (2 * reach_ + 1) + reach_ + offset];
    };
    return {PairOf(at(first).high, at(second).high), PairOf(at(first).low, at(second).low)};
  }

 private:
  int reach_;
  int size_;
  std::vector<SplitTap> taps_;
};

// Of each term, and zeros for those that the chain lacks.
std::vector<MatrixInHalves> MatricesOf(const SeparableChain& chain,
                                       std::vector<Factor> Term::* axis,
                                       std::span<const double> gains, int size, int terms) {
  std::vector<MatrixInHalves> matrices;
  matrices.reserve(terms);
  for (std::size_t i = 0; i < chain.terms.size(); ++i) {
    matrices.emplace_back(Multiply(chain.terms[i].*axis, chain.uniform ? 1 : size, chain.reach),
                          gains[i]);
  }
  matrices.resize(terms, MatrixInHalves(Multiply({}, 1, 0), 0));
  return matrices;
}

}  // namespace

// The sums across must fit halves again, for samples of up to one. Plain ones need not be so large,
// and leave the taps down room to make a sum the result itself, which spares a multiplication.
SeparableBands::SeparableBands(const SeparableChain& chain, int terms, int reach,
                               double sample_unit)
    : chain_(chain), terms_(terms), reach_(reach) {
  const double top_across = chain.divides ? 1 : sample_unit / kLevelsInSumAcross / 0x1p14;
  double largest = 0;
  for (const Term& term : chain.terms) {
    gains_across_.push_back(std::ldexp(top_across, ExponentForHalves(AbsoluteSumOf(term.across))));
    gains_down_.push_back(AbsoluteSumOf(term.across) > 0 ? term.gain / gains_across_.back() : 0);
    largest = std::max(largest, std::abs(gains_down_.back()) * AbsoluteSumOf(term.down));
  }
  unit_ = std::ldexp(1.0, -ExponentForHalves(largest));
  if (unit_ * sample_unit <= 1 && unit_ * sample_unit >= kLeastShareOfRange)
    unit_ = 1 / sample_unit;
  for (double& gain : gains_down_) gain /= unit_;
  unit_ *= sample_unit;
}

// Of eight inputs, word t has the columns t and t + 4, so that lanes read neighbours.
void SeparableBands::AppendAcross(int width, std::vector<uint4>& fragments) const {
  const auto matrices = MatricesOf(chain_, &Term::across, gains_across_, width, terms_);
  const int places = 16 / terms_;
  for (int left = 0; left < RoundUp(chain_.uniform ? 1 : width, 16); left += places) {
    for (int first = -reach_; first < places + reach_; first += 16) {
      fragments.resize(fragments.size() + 2 * kLanes);
      const auto both = std::span(fragments).last(2 * kLanes);
      for (int lane = 0; lane < kLanes; ++lane) {
        const auto word = [&](int i) {
          const int row = lane / 4 + i % 2 * 8;
          const int offset = first + i / 2 * 8 + lane % 4 - row % places;
          return matrices[row / places].Pair(left + row % places, offset, offset + 4);
        };
        const std::array words{word(0), word(1), word(2), word(3)};
        both[lane] = {words[0].x, words[1].x, words[2].x, words[3].x};
        both[kLanes + lane] = {words[0].y, words[1].y, words[2].y, words[3].y};
      }
    }
  }
}

void SeparableBands::AppendDown(int height, std::vector<uint4>& fragments) const {
  const auto matrices = MatricesOf(chain_, &Term::down, gains_down_, height, terms_);
  const int places = 16 / terms_;
  for (int top = 0; top < RoundUp(chain_.uniform ? 1 : height + 2 * reach_, 16); top += places) {
    for (int i = 0; i < (places + 2 * reach_) / 8 * kLanes; ++i) {
      const int output = i / 4 - reach_;
      const auto word = [&](int column) {
        const int offset = column % places - output;
        return matrices[column / places].Pair(top - reach_ + output, offset, offset + 1);
      };
      const uint2 first = word(i % 4 * 2);
      const uint2 second = word(i % 4 * 2 + 8);
      fragments.push_back({first.x, second.x, first.y, second.y});
    }
  }
}

}  // namespace sluice::cuda
