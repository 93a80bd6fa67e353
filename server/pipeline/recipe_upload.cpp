#include "server/pipeline/recipe_upload.h"

#include <utility>

namespace sluice::server {

RecipeUpload::RecipeUpload(ReferenceStore& store, Recipe recipe, AnnouncedFiles files)
    : recipe_(std::move(recipe)), files_(std::move(files)) {
  for (const std::uint64_t length : files_.lengths) uploads_.emplace_back(store, length);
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
  std::vector<ReferenceStore::File> received;
  received.reserve(uploads_.size());
  for (ReferenceStore::Upload& upload : uploads_) received.push_back(std::move(upload).Finish());
  auto named = files_.named.begin();
  const auto complete = [&](std::vector<Step>& steps) {
    for (Step& step : steps) {
      for (Reference& reference : step.references) {
        if (reference.file == nullptr && named != files_.named.end()) {
          reference.file = received[*named++];
        }
      }
    }
  };
  complete(recipe_.steps);
  for (ExtraResult& extra : recipe_.also) complete(extra.steps);
  return std::move(recipe_);
}

}  // namespace sluice::server
