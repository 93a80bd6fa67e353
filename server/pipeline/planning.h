#pragma once

#include <cstddef>
#include <memory>

#include "common/filters/chain.h"
#include "server/pipeline/job.h"
#include "server/pipeline/pipeline.h"
#include "sluice/recipe.h"

// What can be decided about an image before it has any memory. Every function throws Error.
namespace sluice::server {

// A recipe that this server can run.
struct CheckedRecipe {
  std::shared_ptr<const Chain> chain;
  Encoding encoding;
  Engine* engine = nullptr;
};

CheckedRecipe CheckRecipe(const Pipeline& pipeline, Recipe recipe);
CheckedRecipe Override(const Pipeline& pipeline, const CheckedRecipe& base, RecipeOverride parts);

// Gives `job` its plan, engine, encoding, shapes, places and first station. `image` is its raw
// pixels, or its file's first page.
void PlanJob(const Pipeline& pipeline, const CheckedRecipe& recipe, const codecs::PageInfo& image,
             Job& job);

// The memory that a planned job needs: in all, and the part that is kHost or kDevice.
std::size_t WorkingBytes(const Job& job);
std::size_t BytesIn(Place place, const Job& job);
// What its codecs allocate besides.
std::size_t CodecBytes(const Job& job);
// Divides the part in one place.
void AssignMemory(Place place, Job& job, Lease memory);

}  // namespace sluice::server
