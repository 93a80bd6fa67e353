#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "client/cli/recipe_file.h"
#include "client/cli/server_link.h"
#include "common/filters/kernel_file.h"

namespace sluice::cli {

// What a command works with: its recipe, with the kernel files read, and its server. The server is
// started or reached only on first use, so that a typing error need not wait for a GPU to start.
// Use it on the main thread.
class CommandContext {
 public:
  // Adds `steps` to `recipe`, which has none yet. Throws kBadStep or kBadOption. It can also throw
  // kUnavailable, as the server decodes a kernel file that is an image.
  CommandContext(ServerChoice choice, std::vector<StepSource> steps, Recipe recipe);

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  // What the command reads besides images: recipes, kernels, certificates and the token.
  [[nodiscard]] const std::vector<std::filesystem::path>& files() const { return files_; }
  const ServerLink& Server();
  Job Start(const JobOptions& options);

 private:
  void LoadSteps();
  FloatImage Decode(std::string_view file);
  // Throws for the first wrong line of a recipe file, if there is one, so that the error names it.
  void ThrowForWrongRecipeLine() const;

  const ServerChoice choice_;
  const std::vector<StepSource> sources_;
  Recipe recipe_;
  std::vector<std::filesystem::path> files_;
  std::optional<ServerLink> server_;
};

}  // namespace sluice::cli
