#include "server/pipeline/recipe_upload.h"

#include <utility>

namespace sluice::server {

RecipeUpload::RecipeUpload(ReferenceStore& store, Recipe recipe,
                           std::span<const std::uint64_t> lengths)
    : recipe_(std::move(recipe)) {
  for (const std::uint64_t length : lengths) uploads_.emplace_back(store, length);
  store.CheckFits(missing_bytes());
}

std::uint64_t RecipeUpload::missing_bytes() const {
  std::uint64_t bytes = 0;
  for (const ReferenceStore::Upload& upload : uploads_) bytes += upload.missing_bytes();
  return bytes;
}

void RecipeUpload::Append(std::string_view bytes) {
  for (ReferenceStore::Upload& upload : uploads_) {
    const std::string_view part = bytes.substr(0, upload.missing_bytes());
    if (!part.empty()) upload.Append(part);
    bytes.remove_prefix(part.size());
  }
}

Recipe RecipeUpload::Finish() && {
  auto upload = uploads_.begin();
  const auto complete = [&](std::vector<Step>& steps) {
    for (Step& step : steps) {
      for (Reference& reference : step.references) {
        if (reference.file == nullptr && upload != uploads_.end()) {
          reference.file = std::move(*upload++).Finish();
        }
      }
    }
  };
  complete(recipe_.steps);
  for (ExtraResult& extra : recipe_.also) complete(extra.steps);
  return std::move(recipe_);
}

}  // namespace sluice::server
