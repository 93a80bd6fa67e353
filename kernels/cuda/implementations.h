#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/cuda/batch.h"

namespace sluice::cuda {

// Uploads what a correlation needs, and returns its launch. It keeps nothing of `batch`.
using Prepare = Launch(const PassBatch& batch, Workspace& workspace);

struct Implementation {
  std::string_view name;
  Prepare* prepare;
  // Why it cannot run this kernel, or nothing.
  std::string (*obstacle)(const Kernel& kernel);
};

// What a plan may name, `auto` included.
std::vector<std::string> ImplementationNames();

// The one with this name, or for `auto` the fastest. Throws kBadOption if it cannot run the kernel.
const Implementation& Choose(std::string_view name, const Kernel& kernel);

// Each is in the file of its name.
Prepare PrepareNaive;
Prepare PrepareRegister;
Prepare PrepareGeneralRegister;
Prepare PrepareSeparable;
Launch PrepareAlpha(const PassBatch& batch, const AlphaResolve& resolve, Workspace& workspace);

// A separable kernel as two launches of `prepare`, with an f32 image between them.
Launch PrepareRowsThenColumns(const PassBatch& batch, Workspace& workspace, Prepare* prepare);

}  // namespace sluice::cuda
