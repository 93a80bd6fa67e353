#pragma once

#include "kernels/cuda/volume/volume.cuh"

// A copy of a volume with its border all round, so that a kernel with a large window need not
// know of edges. Its channels are planes of four-byte words.
namespace sluice::cuda {

struct PaddedVolume {
  static constexpr int kSpareRows = 16;  // A thread may read so many past the last, to no effect.

  // `window` is counted from the output voxel.
  PaddedVolume(const DeviceVolume& volume, const Rect& window)
      : corner{window.x, window.y, window.z},
        width(volume.width + window.width - 1),
        height(volume.height + window.height - 1),
        depth(volume.depth + window.depth - 1),
        channels(volume.channels) {}

  [[nodiscard]] std::size_t bytes() const {
    return (Index(0, 0, 0, channels) + Index(0, kSpareRows, 0, 0)) * 4;
  }
  // Of the first word under the window of this output.
  [[nodiscard]] constexpr std::size_t Index(int x, int y, int z, int channel) const {
    return ((static_cast<std::size_t>(channel) * depth + z) * height + y) * width + x;
  }

  int3 corner;
  int width;
  int height;
  int depth;
  int channels;
};

// The blocks go through the rows. Nothing is done where `only_if` points to zero.
template <class Word, class Convert>
__global__ void PadVolumeKernel(const __grid_constant__ DeviceVolume volume,
                                const PaddedVolume padded, const Convert convert,
                                Word* __restrict__ words, const int* only_if) {
  if (only_if != nullptr && *only_if == 0) return;
  const std::size_t rows = padded.Index(0, 0, 0, padded.channels) / padded.width;
  for (std::size_t row = blockIdx.x * blockDim.y + threadIdx.y; row < rows;
       row += gridDim.x * blockDim.y) {
    const std::size_t layer = row / padded.height;
    const int y = Resolve(static_cast<int>(row % padded.height) + padded.corner.y, volume.height,
                          volume.border);
    const int z = Resolve(static_cast<int>(layer % padded.depth) + padded.corner.z, volume.depth,
                          volume.border);
    const std::size_t start =
        volume.Index(z, y * volume.width * volume.channels) + layer / padded.depth;
    WithType(volume.input_type, [&](auto sample) {
#pragma unroll 4
      for (int at = static_cast<int>(threadIdx.x); at < padded.width; at += kWarp) {
        const int x = Resolve(at + padded.corner.x, volume.width, volume.border);
        words[row * padded.width + at] = convert(
            (x | y | z) < 0 ? volume.outside
                            : Read<decltype(sample)>(volume.input, start + x * volume.channels));
      }
    });
  }
}

template <class Word, class Convert>
Launch PadVolume(const DeviceVolume& volume, const PaddedVolume& padded, const Convert& convert,
                 Word* words, const Workspace& workspace, const int* only_if = nullptr) {
  return [=, blocks = 8 * workspace.device().multiprocessors, stream = workspace.stream()] {
    PadVolumeKernel<<<blocks, dim3(kWarp, 8), 0, stream>>>(volume, padded, convert, words, only_if);
  };
}

// Multiplies a dense kernel out. With `only_if`, it does so only where that flag is set by then.
Launch PrepareDenseVolume(const Kernel& kernel, const DeviceVolume& volume, Workspace& workspace,
                          const int* only_if = nullptr);

}  // namespace sluice::cuda
