#pragma once

#include <optional>
#include <vector>

#include "client/cli/recipe_file.h"
#include "client/cli/server_link.h"
#include "common/filters/kernel_file.h"

namespace sluice::cli {

// A command's recipe, with its kernel files read, and the server for it. That is reached as late as
// can be, so that a typing error need not wait for a GPU to start. Use it on the main thread.
class CommandContext {
 public:
  // `recipe` has no steps yet. Throws kBadStep or kBadOption, or kUnavailable where a kernel file
  // is an image, which takes the server.
  CommandContext(ServerChoice choice, std::vector<StepSource> steps, Recipe recipe);

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  const ServerLink& Server();
  Job Start(const JobOptions& options);

 private:
  FloatImage Decode(std::string_view file);
  // Throws for the first line of a recipe file that is wrong, if any is.
  void ThrowForWrongRecipeLine() const;

  const ServerChoice choice_;
  const std::vector<StepSource> sources_;
  Recipe recipe_;
  std::optional<ServerLink> server_;
};

}  // namespace sluice::cli
