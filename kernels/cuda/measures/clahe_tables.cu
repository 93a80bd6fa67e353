// A team counts one tile, and turns its histogram into a row of the table. A histogram that shared
// memory cannot hold is kept in that row.

#include <algorithm>

#include "common/plan/plan.h"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/measures/forms.h"
#include "kernels/cuda/measures/histograms.cuh"

namespace sluice::cuda {
namespace {

__global__ void __launch_bounds__(kTeamThreads)
    ClaheTablesKernel(const __grid_constant__ DeviceBatch batch, const ClaheTables tables,
                      const int channels, const Extent* __restrict__ sizes) {
  __shared__ unsigned shared_counts[kMostSharedBins];
  if (!HasTile(batch)) return;
  const ClaheGrid& grid = tables.grid;
  const Tile row = FindTile(batch, {grid.levels, 1});
  float* const table = reinterpret_cast<float*>(row.output) + std::size_t{1} * row.y * grid.levels;
  const bool shared = grid.levels <= kMostSharedBins;
  unsigned* const counts = shared ? shared_counts : reinterpret_cast<unsigned*>(table);
  for (int level = static_cast<int>(ThreadIndex()); level < grid.levels; level += kTeamThreads)
    counts[level] = 0;
  __syncthreads();

  const auto [width, height] = sizes[row.image];
  const Extent tile{grid.TileWidth(width, height), grid.TileHeight(width, height)};
  for (int down = static_cast<int>(threadIdx.y); down < tile.height; down += kWarp) {
    const std::size_t y =
        Resolve(row.y / grid.across * tile.height + down, height, Border::kMirror);
    for (int along = static_cast<int>(threadIdx.x); along < tile.width; along += kWarp) {
      const int x = Resolve(row.y % grid.across * tile.width + along, width, Border::kMirror);
      const int level = tables.LevelOf(
          [&](int c) { return Read(row.input, batch.input_type, (y * width + x) * channels + c); });
      if (level >= 0) atomicAdd(shared ? shared_counts + level : counts + level, 1U);
    }
  }
  __syncthreads();

  const volatile unsigned* const counted = counts;  // Atomic additions pass the first cache by.
  const Interval own = ShareOfThread(grid.levels);
  const auto own_sum = [&](std::int64_t limit) {
    std::int64_t sum = 0;
    for (int level = own.first; level < own.end(); ++level)
      sum += min(std::int64_t{counted[level]}, limit);
    return sum;
  };
  const std::int64_t pixels = SumInTeam(own_sum(INT64_MAX));
  const std::int64_t limit = tables.Limit(pixels);
  const std::int64_t kept = own_sum(limit);
  const ClaheTables::Clipped clipped{grid.levels, pixels, pixels - SumInTeam(kept)};
  std::int64_t sum = SumBeforeInTeam(kept);
  for (int level = own.first; level < own.end(); ++level) {
    sum += min(std::int64_t{counted[level]}, limit);
    table[level] = clipped.Equalised(level, sum);
  }
}

}  // namespace

Launch PrepareClaheTables(const PassBatch& batch, Workspace& workspace) {
  const auto& tables = std::get<ClaheTables>(batch.pass->operation);
  std::vector<Extent> sizes;
  double most_pixels = 0;
  for (const PassImage& image : batch.images) {
    sizes.push_back({image.inputs.input.width, image.inputs.input.height});
    most_pixels = std::max(most_pixels, WholeImage(image.inputs.input).area());
  }
  const ClaheGrid& grid = tables.grid;
  const double for_level = kLightOutput * (2 + most_pixels / grid.across / grid.down / grid.levels);
  return Bind(ClaheTablesKernel, {kTeam, 0, for_level}, workspace,
              UploadTableRows(batch, workspace), tables, batch.settings.channels,
              workspace.Upload(sizes));
}

}  // namespace sluice::cuda
