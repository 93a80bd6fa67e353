// A volume's correlation goes through the depth of a tile, and has each slice filtered as an image.

#include "kernels/cpu/operations/volume_correlation.h"

#include <algorithm>

#include "kernels/cpu/linear/simd_sums.h"
#include "kernels/cpu/linear/volume_sums.h"
#include "kernels/cpu/linear/volume_transform.h"
#include "kernels/cpu/operations/correlation.h"

namespace sluice::cpu {
namespace {

// With these, the filtered slices under a kernel of 17 about fit the second cache.
constexpr int kVolumeTileSamples = 256;
constexpr int kVolumeTileRows = 50;
constexpr int kVolumeTileSlices = 128;

using SliceKernels = std::vector<std::shared_ptr<const Kernel>>;

// A separable kernel's one factor, or each slice of a dense one.
SliceKernels SlicesOf(const Kernel& kernel) {
  if (kernel.separable()) return {kernel.SliceFactor()};
  return *kernel.memo().Get({"slices"}, [&] {
    auto slices = std::make_shared<SliceKernels>();
    for (int z = 0; z < kernel.depth(); ++z)
      slices->push_back(std::make_shared<Kernel>(kernel.Slice(z)));
    return slices;
  });
}

class SliceCorrelator {
 public:
  SliceCorrelator(const VolumeCorrelation& correlation, const PassSetup& setup)
      : correlation_(correlation) {
    for (const auto& kernel : SlicesOf(*correlation.kernel))
      slices_.push_back({.kernel = kernel, .sampling = correlation.sampling, .direct = true});
    const Shape input = setup.inputs.input.slice();
    for (const Correlation& slice : slices_) {
      writers_.push_back(PrepareTiles(
          slice, {{input, input}, input.WithType(SampleType::kF32), setup.taps, setup.checkpoint}));
    }
  }

  void Write(const Operands& images, const Rect& tile) const {
    correlation_.kernel->separable() ? WriteSeparable(images, tile) : WriteDense(images, tile);
  }

 private:
  // Filters the `index`-th slice under the tile with one of the kernels.
  void Filter(int kernel, const Operands& images, const Rect& tile, int index, float* out,
              std::size_t pitch) const {
    const int z = SliceUnder(correlation_, images, tile, index);
    if (z == kOutside) {
      const double sum = correlation_.sampling.border_value * slices_[kernel].kernel->Sum();
      std::fill_n(out, pitch * tile.height, static_cast<float>(sum));
      return;
    }
    const Source slice{images.input.Slice(z), images.input.checkpoint};
    const Rect flat = tile.With(Axis::kZ, {0, 1});
    const Target sums{reinterpret_cast<std::byte*>(out), slice.shape.WithType(SampleType::kF32),
                      flat, pitch * sizeof(float)};
    writers_[kernel]({slice, slice, sums}, flat);
  }

  // Each slice is filtered once, into a ring.
  void WriteSeparable(const Operands& images, const Rect& tile) const {
    const std::span<const float> pillar = correlation_.kernel->pillar();
    const int depth = correlation_.kernel->depth();
    VolumeSumWriter writer(correlation_, images, tile);
    const std::size_t pitch = RoundUp(writer.count(), kCacheLine / sizeof(float));
    FloatRows ring(depth, pitch * tile.height);
    FloatRows sums(1, writer.count());
    std::vector<const float*> rows(depth);
    for (int index = 0; index < tile.depth + depth - 1; ++index) {
      Filter(0, images, tile, index, ring[index % depth], pitch);
      const int z = index - (depth - 1);
      for (int y = 0; y < tile.height && z >= 0; ++y) {
        for (int i = 0; i < depth; ++i) rows[i] = ring[(z + i) % depth] + y * pitch;
        SumDown<float>(rows, pillar, writer.count(), sums[0]);
        writer.Store(y, z, sums[0]);
      }
    }
  }

  void WriteDense(const Operands& images, const Rect& tile) const {
    VolumeSumWriter writer(correlation_, images, tile);
    const std::size_t pitch = FloatRows::Pitch(writer.count());
    FloatRows sums(2, pitch * tile.height);
    for (int z = 0; z < tile.depth; ++z) {
      Filter(0, images, tile, z, sums[0], pitch);
      for (int i = 1; i < std::ssize(slices_); ++i) {
        Filter(i, images, tile, z + i, sums[1], pitch);
        for (int y = 0; y < tile.height; ++y)
          Combine(sums[0] + y * pitch, 1, sums[1] + y * pitch, 1, 0, writer.count());
      }
      for (int y = 0; y < tile.height; ++y) writer.Store(y, z, sums[0] + y * pitch);
    }
  }

  const VolumeCorrelation& correlation_;
  std::vector<Correlation> slices_;
  std::vector<TileWriter> writers_;
};

}  // namespace

Tiling TilingOf(const VolumeCorrelation& correlation, const Shape& output) {
  if (correlation.transforms()) return VolumeTransformTiling(*correlation.kernel, output);
  const Rect largest{.width = std::clamp(kVolumeTileSamples / output.channels, 1, output.width),
                     .height = std::min(kVolumeTileRows, output.height),
                     .depth = std::min(kVolumeTileSlices, output.depth)};
  const int slices = correlation.kernel->separable() ? correlation.kernel->depth() : 2;
  return {
      largest,
      [=](const Rect& tile) { return slices * BytesOf(tile, output.WithType(SampleType::kF32)); },
      false};
}

TileWriter PrepareTiles(const VolumeCorrelation& correlation, const PassSetup& setup) {
  const auto direct = std::make_shared<SliceCorrelator>(correlation, setup);
  const TileWriter multiply_out = std::bind_front(&SliceCorrelator::Write, direct);
  return correlation.transforms() ? ByVolumeTransform(correlation, setup.output, multiply_out)
                                  : multiply_out;
}

}  // namespace sluice::cpu
