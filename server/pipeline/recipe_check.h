#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "common/filters/chain.h"
#include "server/pipeline/pipeline.h"
#include "sluice/recipe.h"

namespace sluice::server {

// A recipe that this server can run.
struct CheckedRecipe {
  std::shared_ptr<const Chain> chain;  // It holds the leases that count its taps.
  std::size_t chain_bytes = 0;
  Encoding encoding;
};

// Throws kBadOption or kFormatCannotHold.
void CheckEncoding(const Encoding& encoding, const Options& options);

// Checks a recipe in slices of time, so that one with many large kernels holds up no other. Each
// step meets the limits, and has its taps counted, before the next is built. All throw Error.
class RecipeCheck {
 public:
  enum class Owner { kStream, kImage };

  RecipeCheck(Pipeline& pipeline, Recipe recipe, Owner owner);

  // Works for a few milliseconds, or for one step. True once the last step is checked.
  bool Advance();
  CheckedRecipe Finish() &&;

 private:
  Pipeline& pipeline_;
  Encoding encoding_;
  ChainBuilder builder_;
  std::size_t uncounted_bytes_;  // A chain up to this size takes no lease.
  std::vector<Lease> leases_;
  std::size_t counted_bytes_ = 0;
};

}  // namespace sluice::server
