#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "server/pipeline/reference_store.h"
#include "sluice/recipe.h"

namespace sluice::server {

// A stream's recipe, while its references come as chunks. All throw Error.
class RecipeUpload {
 public:
  // `lengths` has one for each reference that has no file, in their order.
  RecipeUpload(ReferenceStore& store, Recipe recipe, std::span<const std::uint64_t> lengths);

  [[nodiscard]] std::uint64_t missing_bytes() const;
  // Takes at most missing_bytes.
  void Append(std::string_view bytes);
  // Once no bytes are missing.
  Recipe Finish() &&;

 private:
  Recipe recipe_;
  std::vector<ReferenceStore::Upload> uploads_;
};

}  // namespace sluice::server
