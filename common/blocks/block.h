#pragma once

#include <string>
#include <vector>

#include "common/plan/plan.h"
#include "common/plan/selection.h"

namespace sluice {

// A part of the result of an image that is too large to filter whole, and all that it takes to
// make that from a part of the input. sluice/v1/sluice.proto explains each field.
struct Block {
  // With more, a header would not fit in a message.
  static constexpr std::size_t kMostTableFloats = 900'000;
  // Some operations list the source of every row and column.
  static constexpr int kLongestSide = 1 << 22;

  ImageKind kind;
  std::string profile;
  Shape whole;
  Rect part;
  Selections input{};
  int iterations = 0;
  std::vector<std::vector<float>> tables;
};

// The plan that makes the block's part from its input, as `plan` would from the whole image. Throws
// kBadRequest where the block does not fit that plan.
Plan PlanOfBlock(const Plan& plan, const Block& block);

}  // namespace sluice
