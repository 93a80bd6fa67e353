#pragma once

#include <span>

#include "kernels/cuda/choice.h"

// The kernels that work on single samples or pixels, or move them.
namespace sluice::cuda {

constexpr std::string_view kPointName = "direct";

// How many of these passes, from the first, are tones with at most one PixelOperation among them.
std::size_t CountPoints(std::span<const PassBatch> passes);
Launch PreparePoints(std::span<const PassBatch> passes, Workspace& workspace);
inline Launch PreparePoint(const PassBatch& batch, Workspace& workspace) {
  return PreparePoints({&batch, 1}, workspace);
}

template <PixelOperation Kind>
Choice Choose(const Kind& /*operation*/, const PassBatch& /*batch*/, const Target& /*target*/) {
  return {kPointName, PreparePoint};
}

Prepare PrepareRemap;
Prepare PreparePick;

}  // namespace sluice::cuda
