#include "server/pipeline/recipe_check.h"

#include <format>
#include <utility>

#include "common/base/fields.h"
#include "server/pipeline/colours.h"

namespace sluice::server {
namespace {

constexpr std::chrono::milliseconds kRecipeTimeSlice{2};
// A stream's allowance in gRPC's own memory covers this much.
constexpr std::size_t kUncountedChainBytes = kMiB / 4;

struct CountedChain {
  CountedChain(std::vector<Lease> held, ChainBuilder builder)
      : leases(std::move(held)), chain(std::move(builder)) {}

  std::vector<Lease> leases;
  Chain chain;
};

ChainBuilder BuilderFor(Recipe& recipe) {
  CheckEncoding(recipe.encoding, recipe.options);
  return {std::move(recipe.steps), std::move(recipe.options)};
}

}  // namespace

void CheckEncoding(const Encoding& encoding, const Options& options) {
  if (encoding.quality && (*encoding.quality < 1 || *encoding.quality > 100)) {
    throw Error(Reason::kBadOption,
                std::format("the quality must be from 1 to 100, not {}", *encoding.quality),
                fields::kQuality);
  }
  if (encoding.png_level && (*encoding.png_level < 0 || *encoding.png_level > 9)) {
    throw Error(Reason::kBadOption,
                std::format("the PNG level must be from 0 to 9, not {}", *encoding.png_level),
                fields::kPngLevel);
  }
  if (encoding.format && options.output_type) {
    CheckFormatHoldsType(*encoding.format, *options.output_type);
  }
}

// An image's chain counts in its stream's quota if it fits there, as the image can wait for that.
RecipeCheck::RecipeCheck(Pipeline& pipeline, Recipe recipe, Owner owner)
    : pipeline_(pipeline),
      encoding_(recipe.encoding),
      builder_(BuilderFor(recipe)),
      uncounted_bytes_(owner == Owner::kImage ? pipeline.budgets().stream_quota_bytes()
                                              : kUncountedChainBytes) {}

bool RecipeCheck::Advance() {
  const Clock::time_point end = Clock::now() + kRecipeTimeSlice;
  do {
    pipeline_.limits().CheckKernels(builder_.AddNextStep());
    if (const std::size_t bytes = builder_.bytes(); bytes > uncounted_bytes_) {
      leases_.push_back(pipeline_.budgets().CountExtra(bytes, "the recipe's taps", counted_bytes_));
      counted_bytes_ = bytes;
    }
  } while (!builder_.done() && Clock::now() < end);
  return builder_.done();
}

CheckedRecipe RecipeCheck::Finish() && {
  const std::size_t bytes = builder_.bytes();
  const auto counted = std::make_shared<CountedChain>(std::move(leases_), std::move(builder_));
  CheckProfile(counted->chain.options());
  pipeline_.engines().Check(counted->chain);
  return {{counted, &counted->chain}, bytes, encoding_};
}

}  // namespace sluice::server
