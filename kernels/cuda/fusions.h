#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "kernels/cuda/batch.h"
#include "kernels/cuda/target.h"

// The kernels that run several passes in one launch. Nothing here calls the GPU, but `prepare`.
namespace sluice::cuda {

struct Fusion {
  std::string_view name;  // For the report.
  // How many of these passes, from the first, it can run. Each feeds the next, and nothing else.
  std::size_t (*count)(std::span<const PassBatch> passes);
  Launch (*prepare)(std::span<const PassBatch> passes, Workspace& workspace);
  bool (*applies)(std::string_view implementation, const Target& target);
  std::size_t table_bytes = 0;  // As a Choice has them.
};

struct Fused {
  const Fusion* fusion = nullptr;  // Null where the first pass runs alone.
  std::size_t count = 1;
};

// The one that takes the most of these passes.
Fused Fuse(std::span<const PassBatch> passes, const Target& target);

}  // namespace sluice::cuda
