#include "server/pipeline/recipe_check.h"

#include <algorithm>
#include <format>
#include <set>
#include <utility>

#include "codecs/planning/profiles.h"
#include "common/base/fields.h"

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

// What these hold of the ReferenceStore, which has each file and each chain once.
std::size_t HeldBytes(const ReferenceStore::Built& own, std::span<const CheckedRecipe> others) {
  std::set<const ReferenceStore::Built*> chains{&own};
  for (const CheckedRecipe& other : others) {
    if (other.built != nullptr) chains.insert(other.built);
  }
  std::set<ReferenceStore::File> files;
  std::size_t bytes = 0;
  for (const ReferenceStore::Built* built : chains) {
    bytes += built->bytes;
    for (const Step& step : built->steps) {
      for (const Reference& reference : step.references) files.insert(reference.file);
    }
  }
  for (const ReferenceStore::File& file : files) bytes += Budget::WholeGrains(file->size());
  return bytes;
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

Recipe RecipeOf(ExtraResult extra, Options options) {
  if (extra.steps.empty()) extra.steps = {{.text = "identity"}};
  options.output_type = extra.output_type;
  options.keep_type = extra.keep_type;
  return {std::move(extra.steps), std::move(options), extra.encoding};
}

// An image's chain counts in its stream's quota if it fits there, as the image can wait for that.
RecipeCheck::RecipeCheck(Pipeline& pipeline, Recipe recipe, Owner owner,
                         std::span<const CheckedRecipe> others)
    : pipeline_(pipeline),
      encoding_(recipe.encoding),
      uncounted_bytes_(owner == Owner::kImage ? pipeline.budgets().stream_quota_bytes()
                                              : kUncountedChainBytes) {
  CheckEncoding(recipe.encoding, recipe.options);
  ReferenceStore& store = pipeline.references();
  bool has_references = false;
  for (Step& step : recipe.steps) {
    for (Reference& reference : step.references) {
      reference.file = store.Keep(reference.file);
      has_references = true;
    }
  }
  if (has_references) {
    shared_ = store.Find(recipe.steps, recipe.options);
    if (shared_ != nullptr) return;
    own_ = std::make_shared<ReferenceStore::Built>(recipe.steps, recipe.options);
    uncounted_bytes_ = 0;
    held_bytes_ = HeldBytes(*own_, others);
  }
  builder_.emplace(std::move(recipe.steps), std::move(recipe.options),
                   [this](std::string_view file) {
                     try {
                       ReferenceStore& references = pipeline_.references();
                       const std::size_t held = held_bytes_ + counted_bytes_ + decoded_bytes_;
                       ReferenceImage image = references.Decode(file, held);
                       decoded_bytes_ += image.samples.size() * sizeof(float);
                       return image;
                     } catch (const Error& error) {
                       if (error.status().retryable()) no_room_ = error.status();
                       throw;
                     }
                   });
}

void RecipeCheck::CountChain(std::size_t bytes) {
  if (bytes <= std::max(uncounted_bytes_, counted_bytes_)) return;
  leases_.push_back(
      own_ != nullptr
          ? pipeline_.references().Count(bytes - counted_bytes_, held_bytes_ + counted_bytes_)
          : pipeline_.budgets().CountExtra(bytes, "the recipe's taps", counted_bytes_));
  counted_bytes_ = bytes;
}

bool RecipeCheck::Advance() {
  if (!builder_) return true;
  ChainBuilder& builder = *builder_;
  const Clock::time_point end = Clock::now() + kRecipeTimeSlice;
  do {
    decoded_bytes_ = 0;
    try {
      pipeline_.limits().CheckKernels(builder.AddNextStep());
    } catch (const Error&) {
      if (no_room_.ok()) throw;
      throw Error(no_room_);  // The builder calls every failure a bad step.
    }
    CountChain(builder.bytes());
  } while (!builder.done() && Clock::now() < end);
  return builder.done();
}

CheckedRecipe RecipeCheck::Finish() && {
  if (builder_) {
    const std::size_t bytes = builder_->bytes();
    const auto counted = std::make_shared<CountedChain>(std::move(leases_), std::move(*builder_));
    codecs::CheckProfile(counted->chain.options());
    pipeline_.engines().Check(counted->chain);
    if (own_ == nullptr)
      return {.chain = {counted, &counted->chain}, .chain_bytes = bytes, .encoding = encoding_};
    own_->chain = {counted, &counted->chain};
    own_->bytes = bytes;
    shared_ = pipeline_.references().Add(std::move(own_));
  }
  return {.chain = {shared_, shared_->chain.get()}, .built = shared_.get(), .encoding = encoding_};
}

}  // namespace sluice::server
