#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/recipe_file.h"
#include "client/cli/server_link.h"
#include "common/filters/kernel_file.h"

namespace sluice::cli {

// What a command works with: its recipe, with the files of its steps read, and its server. The
// server is started or reached only on first use, so that a typing error need not wait for a GPU to
// start. Use it on the main thread.
class CommandContext {
 public:
  // Adds `steps` to `recipe`, which has none yet. Throws kBadStep or kBadOption. It can also throw
  // kUnavailable, as the server decodes a kernel file that is an image.
  CommandContext(ServerChoice choice, const std::vector<StepSource>& steps, Recipe recipe);

  // Adds an extra result with these steps, and the type and encoding of `recipe`. Returns the
  // recipe that would give that result alone. Throws as the constructor does.
  Recipe AddResult(const std::vector<StepSource>& steps, Recipe recipe);

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  // What the command reads besides images: recipes, kernels, references, certificates and the
  // token.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }
  const ServerLink& Server();
  Job Start(const JobOptions& options);

 private:
  void LoadSteps(const std::vector<StepSource>& sources, Recipe& recipe);
  FloatImage Decode(std::string_view file);
  // Throws for the first wrong step that has a location, if there is one, so that the error names
  // it.
  void ThrowForWrongStep() const;

  const ServerChoice choice_;
  const std::size_t main_steps_;
  std::vector<std::pair<std::string, Step>> located_;  // The steps that have a location.
  std::size_t chain_bytes_ = 0;
  Recipe recipe_;
  std::vector<std::filesystem::path> files_;
  std::optional<ServerLink> server_;
};

}  // namespace sluice::cli
