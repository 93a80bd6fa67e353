// Copies pixels or channels from other places, whatever they mean. A unit is the widest word that
// they are made of, and a thread has one column of units.

#include <cstdint>
#include <map>
#include <numeric>
#include <utility>

#include "common/base/samples.h"
#include "common/plan/plan.h"
#include "kernels/cuda/device/rows.cuh"
#include "kernels/cuda/point/forms.h"

namespace sluice::cuda {
namespace {

// As PixelSources.
struct RemappedImage {
  const int* across;
  const int* down;
  std::size_t across_step;  // In units.
  std::size_t down_step;
};

template <class Unit>
__global__ void RemapKernel(const __grid_constant__ DeviceBatch batch, const Divisor units,
                            const RemappedImage* __restrict__ images,
                            const std::byte* __restrict__ fill) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int y) {
    const RemappedImage image = images[tile.image];
    const int pixel = Divide(x, units);
    const int across = __ldg(image.across + pixel);
    const int down = __ldg(image.down + y);
    const Unit* from = across == kOutside || down == kOutside
                           ? reinterpret_cast<const Unit*>(fill)
                           : reinterpret_cast<const Unit*>(tile.input) +
                                 across * image.across_step + down * image.down_step;
    reinterpret_cast<Unit*>(tile.output)[index] = __ldg(from + (x - pixel * units.value));
  });
}

template <class Unit>
__global__ void PickKernel(const __grid_constant__ DeviceBatch batch, const Divisor picked,
                           const int channels, const int* __restrict__ sources) {
  ForEachInRows(batch, [&](const Tile& tile, std::size_t index, int x, int y) {
    const int pixel = Divide(x, picked);
    const std::size_t first = (std::size_t{1} * y * Divide(tile.width, picked) + pixel) * channels;
    reinterpret_cast<Unit*>(tile.output)[index] =
        __ldg(reinterpret_cast<const Unit*>(tile.input) + first +
              __ldg(sources + (x - pixel * picked.value)));
  });
}

template <class Visit>
Launch WithUnit(std::size_t bytes, const Visit& visit) {
  if (bytes == 1) return visit(std::uint8_t{});
  if (bytes == 2) return visit(std::uint16_t{});
  return bytes == 4 ? visit(std::uint32_t{}) : visit(uint2{});
}

}  // namespace

Launch PrepareRemap(const PassBatch& batch, Workspace& workspace) {
  const std::size_t pixel = PixelBytes(batch.images.front().inputs.input);
  const std::size_t unit = std::gcd(pixel, sizeof(uint2));
  const std::size_t units = pixel / unit;
  std::map<std::pair<int, int>, RemappedImage> of_size;
  std::vector<RemappedImage> images;
  const std::byte* fill = nullptr;
  for (const PassImage& image : batch.images) {
    const Shape& input = image.inputs.input;
    const auto [known, is_new] = of_size.try_emplace({input.width, input.height});
    if (is_new) {
      const PixelSources sources = std::get<Remap>(batch.pass->operation).SourcesIn(input);
      known->second = {workspace.Upload(sources.across), workspace.Upload(sources.down), units,
                       units * input.width};
      if (sources.exchanges_sides) std::swap(known->second.across_step, known->second.down_step);
      if (fill == nullptr && !sources.fill.empty()) fill = workspace.Upload(sources.fill);
    }
    images.push_back(known->second);
  }
  return WithUnit(unit, [&]<class Unit>(Unit) {
    const auto columns = static_cast<int>(units);
    return BindRows(RemapKernel<Unit>, batch, columns, workspace, MakeDivisor(columns),
                    workspace.Upload(images), fill);
  });
}

Launch PreparePick(const PassBatch& batch, Workspace& workspace) {
  const std::vector<int>& sources = std::get<Pick>(batch.pass->operation).sources;
  return WithUnit(SampleBytes(batch.settings.input_type), [&]<class Unit>(Unit) {
    const auto picked = static_cast<int>(sources.size());
    return BindRows(PickKernel<Unit>, batch, picked, workspace, MakeDivisor(picked),
                    batch.settings.channels, workspace.Upload(sources));
  });
}

}  // namespace sluice::cuda
