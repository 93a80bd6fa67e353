#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <vector>

#include "common/plan/operations.h"
#include "kernels/cuda/runtime.h"

// One pass over a batch of images of any sizes: as the host describes it, and as a kernel sees it.
namespace sluice::cuda {

struct Extent {
  int width = 0;
  int height = 0;
};

struct PassImage {
  const std::byte* input = nullptr;
  std::byte* output = nullptr;
  // The pass's second, which Finish calls the input. It stays that in a second launch.
  const std::byte* origin = nullptr;
  int width = 0;  // Of the output.
  int height = 0;
  const Kernel* kernel = nullptr;
  int* spoiled = nullptr;  // On the device: set where a transform cannot filter this image.
  Extent input_size;
};

// What is the same for every image.
struct PassSettings {
  int channels = 1;
  SampleType input_type = SampleType::kF32;
  SampleType output_type = SampleType::kF32;
  SampleType origin_type = SampleType::kF32;
  Border border = Border::kMirror;
  bool premultiply = false;
  bool direct = false;
  bool only_spoiled = false;  // For PrepareGeneralRegister: leave the other images alone.
  // A constant border as it is read, which differs in the last channel when that is alpha.
  float outside = 0;
  float outside_last_channel = 0;
  Finish finish;
};

// Pixels are on the device, each image aligned to 16 bytes. The kernels are of one geometry.
struct PassBatch {
  PassSettings settings;
  std::vector<PassImage> images;

  [[nodiscard]] const Kernel& kernel() const { return *images.front().kernel; }
  [[nodiscard]] bool SharesTaps() const;
  // Whether the images are of one size, and evenly spaced in memory by less than 4 GiB.
  [[nodiscard]] bool IsStack() const;
};

// Queues work whose tables and memory are ready. It may be called many times, until the workspace
// that it was prepared in is released.
using Launch = std::function<void()>;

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

struct alignas(16) DeviceImage {
  const std::byte* input;
  std::byte* output;
  const std::byte* origin;
  const float* taps;  // In the form that the kernel asked for, aligned to 16 bytes.
  int width;
  int height;
  Divisor tiles_across;
  int first_tile;
  int* spoiled;
};

// A kernel's first argument. The grid has a block for each channel (x) of each tile (y and z).
struct DeviceBatch : PassSettings {
  const DeviceImage* images = nullptr;
  int image_count = 0;
  int search_stride = 1;  // The largest power of 32 below image_count.
  int tiles = 0;
  // The images of a stack with one kernel follow from the first.
  bool regular = false;
  DeviceImage first{};
  Divisor tiles_in_image{};
  unsigned input_step = 0;  // In bytes.
  unsigned output_step = 0;
  unsigned origin_step = 0;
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

// Device memory for images of these shapes, in one piece.
std::vector<std::byte*> AllocateImages(const std::vector<Shape>& shapes, Workspace& workspace);

// An f32 image for each of the batch's.
std::vector<std::byte*> AllocateFloatImages(const PassBatch& batch, Workspace& workspace);

constexpr int DivideUp(int value, int divisor) { return (value + divisor - 1) / divisor; }
constexpr int RoundUp(int value, int multiple) { return DivideUp(value, multiple) * multiple; }

}  // namespace sluice::cuda
