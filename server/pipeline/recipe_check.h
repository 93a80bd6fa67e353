#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/filters/chain.h"
#include "server/pipeline/pipeline.h"
#include "sluice/recipe.h"

namespace sluice::server {

// A recipe that this server can run.
struct CheckedRecipe {
  std::shared_ptr<const Chain> chain;  // It holds the leases that count its taps.
  std::size_t chain_bytes = 0;
  const ReferenceStore::Built* built = nullptr;  // Where it has references. `chain` holds it.
  Encoding encoding;
};

// Throws kBadOption or kFormatCannotHold.
void CheckEncoding(const Encoding& encoding, const Options& options);

// The recipe of an extra result alone.
Recipe RecipeOf(ExtraResult extra, Options options);

// Checks a recipe in slices of time, so that one with many large kernels holds up no other. Each
// step meets the limits, and has its taps counted, before the next is built. All throw Error.
class RecipeCheck {
 public:
  enum class Owner { kStream, kImage };

  // It ignores `recipe.also`. `others` are the owner's other recipes.
  RecipeCheck(Pipeline& pipeline, Recipe recipe, Owner owner,
              std::span<const CheckedRecipe> others = {});
  RecipeCheck(const RecipeCheck&) = delete;
  RecipeCheck& operator=(const RecipeCheck&) = delete;

  // Works for a few milliseconds, or for one step. True once the last step is checked.
  bool Advance();
  CheckedRecipe Finish() &&;

 private:
  void CountChain(std::size_t bytes);

  Pipeline& pipeline_;
  Encoding encoding_;
  std::optional<ChainBuilder> builder_;  // Unset where another has built the same chain.
  std::size_t uncounted_bytes_;          // A chain up to this size takes no lease.
  std::vector<Lease> leases_;
  std::size_t counted_bytes_ = 0;

  // For a chain with references, which the ReferenceStore counts and shares.
  std::shared_ptr<ReferenceStore::Built> own_;
  std::shared_ptr<const ReferenceStore::Built> shared_;
  std::size_t held_bytes_ = 0;     // What the owner holds of the store besides this chain.
  std::size_t decoded_bytes_ = 0;  // For the step that is being built.
  Status no_room_;                 // Why a reference was not decoded, where a later try may do.
};

}  // namespace sluice::server
