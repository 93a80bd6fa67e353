#pragma once

#include <cstddef>

// The inner loop of non-local means. Buffers need kSlack.
namespace sluice::cpu {

struct PatchPlanes {
  const float* corner;  // Of the first output's patch, in the first channel.
  std::size_t pitch;    // All distances are in floats.
  std::size_t channel_pitch;
  int channels;  // One or three.
  int width;     // Of the outputs.
  int height;
  int patch;
  float falloff;  // As NlMeans has it.
  // For each row of outputs: a row of weighted sums for each channel, and then one of the weights.
  float* sums;
  std::size_t sums_pitch;
  float* scratch;  // A row more than the patch has, as long as the outputs' patches.
  std::size_t scratch_pitch;
};

// Adds to each output's sums the pixel that lies `offset` from it.
void WeighPatches(const PatchPlanes& planes, std::ptrdiff_t offset);

}  // namespace sluice::cpu
