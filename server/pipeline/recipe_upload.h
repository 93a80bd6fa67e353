#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "common/base/announced_files.h"
#include "server/pipeline/reference_store.h"
#include "sluice/recipe.h"

namespace sluice::server {

// A stream's recipe, while its references come as chunks. All throw Error.
class RecipeUpload {
 public:
  RecipeUpload(ReferenceStore& store, Recipe recipe, AnnouncedFiles files);

  [[nodiscard]] std::uint64_t missing_bytes() const;
  // Takes at most missing_bytes.
  void Append(std::string_view bytes);
  // Once no bytes are missing.
  Recipe Finish() &&;

 private:
  Recipe recipe_;
  AnnouncedFiles files_;
  std::vector<ReferenceStore::Upload> uploads_;
};

}  // namespace sluice::server
