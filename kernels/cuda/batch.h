#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "common/base/arithmetic.h"
#include "common/plan/epilogue.h"
#include "common/plan/kernel.h"
#include "common/plan/operation.h"
#include "kernels/cuda/runtime/workspace.h"

namespace sluice {
struct Pass;
}  // namespace sluice

// One pass over a batch of images of any sizes: as the host describes it, and as a kernel sees it.
namespace sluice::cuda {

// The implementation with which the back end chooses the kernels.
constexpr std::string_view kAutomatic = "auto";

// Of an image's first byte, for the kernels' 16-byte loads.
constexpr std::size_t kLeastAlignment = 16;

// What an image takes where several lie in one allocation.
constexpr std::size_t AlignedBytes(const Shape& shape) {
  return RoundUp(shape.bytes(), Workspace::kAlignment);
}

struct Extent {
  int width = 0;
  int height = 0;
};

struct PassImage {
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  // For a correlation, the input of its epilogue. In a second launch that is the first one's input.
  const std::byte* second_input = nullptr;
  int width = 0;  // Of the output.
  int height = 0;
  const Kernel* kernel = nullptr;
  int* non_finite = nullptr;  // On the device: set where a transform cannot filter this image.
  InputShapes inputs;
  const Pass* pass =
      nullptr;  // Its own, which may differ from the batch's as Plan::BatchesWith allows.
};

// What is the same for every image.
struct PassSettings {
  int channels = 1;  // Of the input.
  SampleType input_type = SampleType::kF32;
  SampleType output_type = SampleType::kF32;
  SampleType second_input_type = SampleType::kF32;
  Border border = Border::kMirror;
  bool premultiply = false;
  // A constant border as it is read, which differs in the last channel when that is alpha.
  float outside = 0;
  float outside_last_channel = 0;
  Epilogue epilogue;
};

// Pixels are on the device, without padding and at kLeastAlignment. The kernels are of one
// geometry.
struct PassBatch {
  PassSettings settings;
  std::string_view implementation = kAutomatic;
  const Pass* pass = nullptr;
  std::vector<PassImage> images;

  [[nodiscard]] const Kernel& kernel() const { return *images.front().kernel; }
  [[nodiscard]] bool SharesTaps() const;
  // Whether the images are of one size, and evenly spaced in memory by less than 4 GiB.
  [[nodiscard]] bool IsStack() const;
  // Whether a kernel can take the input as it is: its type holds a constant border, and an int
  // counts the bytes of a row with room to spare.
  [[nodiscard]] bool AllowsRawRows() const;
};

// Queues work whose tables and memory are ready. It may be called many times, until the workspace
// that it was prepared in ends.
using Launch = std::function<void()>;

// Uploads what a pass needs, and returns its launch. It keeps nothing of `batch`.
using Prepare = Launch(const PassBatch& batch, Workspace& workspace);

// Passes of which each feeds the next, as one: the first's input and the last's output.
PassBatch Joined(std::span<const PassBatch> passes);

Launch InOrder(std::vector<Launch> launches);

// For code that takes one set of taps at a time: prepares the images that share a set together.
Launch ForEachKernel(const PassBatch& batch,
                     const std::function<Launch(const PassBatch&)>& prepare);

// A number to divide by with a multiplication, as the GPU has no integer divider.
struct Divisor {
  int value;
  unsigned multiplier;
  int shift;
};

Divisor MakeDivisor(int value);

struct alignas(16) DeviceImage {
  const std::byte* input;
  std::byte* output;
  const std::byte* second_input;
  const float* taps;  // In the form that the kernel asked for, aligned to 16 bytes.
  int width;
  int height;
  Divisor tiles_across;
  int first_tile;
};

// A kernel's first argument. The grid has a block for each channel (x) of each tile (y and z) in
// one piece of the batch, which is usually all of it.
struct DeviceBatch : PassSettings {
  const DeviceImage* images = nullptr;
  int image_count = 0;
  int search_stride = 1;  // The largest power of 32 below image_count.
  int first_tile = 0;
  int end_tile = 0;
  int first_channel = 0;
  int end_channel = 0;
  int tile_outputs = 0;  // Of a whole tile, in one channel.
  // The images of a stack with one kernel follow from the first.
  bool regular = false;
  DeviceImage first{};
  Divisor tiles_in_image{};
  unsigned input_step = 0;  // In bytes.
  unsigned output_step = 0;
  unsigned second_input_step = 0;
  int kernel_width = 0;
  int kernel_height = 0;
  int anchor_x = 0;
  int anchor_y = 0;

  [[nodiscard]] dim3 Grid() const;
};

using TapsForm = std::function<std::vector<float>(const Kernel&)>;

// Cuts the images into tiles, and uploads their table and, where there is a `form`, their taps.
DeviceBatch UploadBatch(const PassBatch& batch, Extent tile, Workspace& workspace,
                        const TapsForm& form = nullptr);

// What an output costs, in instructions, where a kernel is bound by memory or does little more.
constexpr double kLightOutput = 200;

// The load, as in pacer.h, of a batch whose every output costs up to `instructions`.
double LoadOf(const DeviceBatch& batch, double instructions, const DeviceAttributes& device);

// Calls `each` with consecutive parts of the batch. Each is at most a piece, or else has one block
// for each multiprocessor.
void ForEachPiece(const DeviceBatch& batch, double instructions, const DeviceAttributes& device,
                  const std::function<void(const DeviceBatch& piece)>& each);

// Queues those pieces with `queue`, at the workspace's pace.
Launch InPieces(const DeviceBatch& batch, double instructions, const Workspace& workspace,
                std::function<void(const DeviceBatch& piece)> queue);

}  // namespace sluice::cuda
