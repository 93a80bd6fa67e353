#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/cuda/device/samples.cuh"
#include "kernels/cuda/pacer.h"
#include "kernels/cuda/volume/forms.h"

// What the kernels for volumes share. A volume fills a GPU, so each has launches of its own.
namespace sluice::cuda {

// A kernel's first argument. A slice has at most 2^28 samples.
struct DeviceVolume : PassSettings {
  DeviceVolume(const PassBatch& batch, const PassImage& image)
      : PassSettings(batch.settings),
        input(image.input),
        second_input(image.second_input),
        output(image.output),
        width(image.width),
        height(image.height),
        depth(image.inputs.input.depth),
        slice(width * height * channels) {}

  [[nodiscard]] constexpr std::size_t Index(int z, int in_slice) const {
    return static_cast<std::size_t>(z) * slice + in_slice;
  }

  const std::byte* input;
  const std::byte* second_input;
  std::byte* output;
  int width;
  int height;
  int depth;
  int slice;  // Its samples.
  point::Correction correction{};
  bool reads_second = false;
};

inline DeviceVolume Correlating(const VolumeCorrelation& correlation, DeviceVolume volume) {
  volume.correction = correlation.correction;
  volume.reads_second = correlation.reads_second();
  return volume;
}

// Writes the outputs at `index` and every `step` further from their sums, but no more than `count`.
template <int kCount>
__device__ __forceinline__ void StoreSums(const DeviceVolume& volume, std::size_t index, int step,
                                          int count, float (&sums)[kCount]) {
  if (volume.reads_second) {
    float second[kCount] = {};
    WithType(volume.second_input_type, [&](auto sample) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (i < count) second[i] = Read<decltype(sample)>(volume.second_input, index + i * step);
      }
    });
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      sums[i] = volume.epilogue.Apply(volume.correction(sums[i], second[i]), second[i], 0);
  } else {
    ApplyEpilogue<kCount>(volume.epilogue, sums);
  }
  WithType(volume.output_type, [&](auto sample) {
    auto* out = reinterpret_cast<decltype(sample)*>(volume.output) + index;
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      if (i < count) out[i * step] = Narrow<decltype(sample)>(sums[i]);
    }
  });
}

// The blocks of a launch, which are numbered by channel, then across, then down and then deep.
struct VolumeGrid {
  VolumeGrid(const DeviceVolume& volume, int3 block_tile)
      : tile(block_tile),
        channels(volume.channels),
        across(DivideUp(volume.width, tile.x)),
        down(DivideUp(volume.height, tile.y)),
        end(std::int64_t{channels} * across * down * DivideUp(volume.depth, tile.z)) {}

  // This block's corner, and in `w` its channel.
  [[nodiscard]] __device__ int4 Corner() const {
    const int in_layer = channels * across * down;
    const unsigned place = first_in_layer + blockIdx.x;
    const int index = static_cast<int>(place % in_layer);
    return {index / channels % across * tile.x, index / channels / across * tile.y,
            static_cast<int>(first_layer + place / in_layer) * tile.z, index % channels};
  }

  // Calls `queue(part, blocks)` for pieces of it, at the workspace's pace. An output costs up to
  // so many instructions.
  template <class Queue>
  [[nodiscard]] Launch InPieces(double instructions, const Workspace& workspace,
                                Queue queue) const {
    const int multiprocessors = workspace.device().multiprocessors;
    const double load = instructions * tile.x * tile.y * tile.z;
    const auto rounds = std::clamp(PieceLoad(workspace.device()) / load, 1.0, 1e6);
    const std::int64_t most = static_cast<std::int64_t>(rounds) * multiprocessors;
    return [=, part = *this, &workspace]() mutable {
      for (std::int64_t first = 0; first < part.end; first += most) {
        const auto blocks = static_cast<int>(std::min(most, part.end - first));
        const int in_layer = part.channels * part.across * part.down;
        part.first_layer = static_cast<int>(first / in_layer);
        part.first_in_layer = static_cast<int>(first % in_layer);
        workspace.pacer().Admit(load * DivideUp(blocks, multiprocessors));
        queue(part, blocks);
        Check(cudaGetLastError(), "launching a kernel");
      }
    };
  }

  int3 tile;
  int channels;
  int across;
  int down;
  std::int64_t end;
  int first_layer = 0;
  int first_in_layer = 0;
};

// The slices for each block of a kernel that goes through the depth: all, unless that would leave
// much of the GPU idle. Each block also reads `halo` more.
inline int SlicesOfBlock(const DeviceVolume& volume, Extent tile, int halo, int wanted_blocks) {
  constexpr int kMostSlices = 4096;
  const std::int64_t columns = VolumeGrid(volume, {tile.width, tile.height, volume.depth}).end;
  const auto layers = static_cast<int>(DivideUp(std::int64_t{wanted_blocks}, columns));
  return std::min({volume.depth, std::max(DivideUp(volume.depth, layers), 2 * halo), kMostSlices});
}

// What `prepare(volume)` gives for each of the batch.
template <class PrepareOne>
Launch ForEachVolume(const PassBatch& batch, const PrepareOne& prepare) {
  std::vector<Launch> launches;
  launches.reserve(batch.images.size());
  for (const PassImage& image : batch.images)
    launches.push_back(prepare(DeviceVolume(batch, image)));
  return InOrder(std::move(launches));
}

// The most that `bytes(volume)` gives for any of the batch.
template <class Bytes>
std::size_t MostOfVolumes(const PassBatch& batch, const Bytes& bytes) {
  std::size_t most = 0;
  for (const PassImage& image : batch.images)
    most = std::max(most, bytes(DeviceVolume(batch, image)));
  return most;
}

}  // namespace sluice::cuda
