#pragma once

#include <cstdint>
#include <vector>

#include "common/plan/sized_plan.h"

namespace sluice {

// What some blocks showed in one round.
struct Tally {
  void Add(const Tally& other);

  std::vector<std::uint64_t> counts;
  unsigned least = ~0U;  // Keys, as in ranks.h.
  unsigned greatest = 0;
};

// Works out the tables of a plan's passes that measure the whole image, from blocks of their
// input. The results are those that a back end gets from the whole.
//
// One round over the blocks is enough for integers and for CLAHE. Floats take two.
class Measurement {
 public:
  // It borrows the plan.
  explicit Measurement(const SizedPlan& sized) : sized_(sized) { FindNextPass(); }

  [[nodiscard]] bool done() const { return pass_ > sized_.plan().result(); }
  // Those that are known, in the order of their passes.
  [[nodiscard]] const std::vector<std::vector<float>>& tables() const { return tables_; }

  // Adds `part` of the input of the next pass that measures.
  void Count(const ConstImageView& pixels, const Rect& part, Tally& tally) const;
  // Takes the tally of all of that input.
  void EndRound(Tally tally);

 private:
  [[nodiscard]] const Pass& pass() const { return sized_.plan().passes[pass_]; }
  [[nodiscard]] const Shape& input() const { return sized_.ShapeOf(pass().input); }
  [[nodiscard]] int digit_bits() const { return std::min(16, KeysOf(input().type).bits); }
  [[nodiscard]] int shift() const {
    return KeysOf(input().type).bits - (round_ + 1) * digit_bits();
  }
  [[nodiscard]] Otsu::Bins BinsOf(const Otsu& otsu) const;

  void FindNextPass();
  void EndPercentiles(const Percentiles& percentiles, const Tally& tally);
  void Conclude(std::vector<float> table);

  const SizedPlan& sized_;
  Value pass_ = kInput;
  int round_ = 0;  // Of this pass.
  Percentiles::Search search_{};
  std::vector<std::vector<float>> tables_;
};

}  // namespace sluice
