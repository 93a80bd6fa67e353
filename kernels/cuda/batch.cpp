#include "kernels/cuda/batch.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <unordered_map>

namespace sluice::cuda {
namespace {

constexpr int kMaxGridY = 65535;

// Uploads each kernel once, and returns where each image's taps are.
std::vector<const float*> UploadTaps(const PassBatch& batch, const TapsForm& form,
                                     Workspace& workspace) {
  std::vector<float> taps;
  std::unordered_map<const Kernel*, std::size_t> offsets;
  for (const PassImage& image : batch.images) {
    if (!offsets.emplace(image.kernel, taps.size()).second) continue;
    std::ranges::copy(form(*image.kernel), std::back_inserter(taps));
    taps.resize((taps.size() + 3) / 4 * 4);
  }
  const float* uploaded = workspace.Upload(taps);
  std::vector<const float*> places;
  places.reserve(batch.images.size());
  for (const PassImage& image : batch.images) places.push_back(uploaded + offsets[image.kernel]);
  return places;
}

Divisor MakeDivisor(int value) {
  const int shift = std::bit_width(static_cast<unsigned>(value - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - value;
  return {value, static_cast<unsigned>((excess << 32) / value + 1), shift};
}

// From the first image to the second, modulo 4 GiB.
template <class Pointer>
unsigned Step(const PassBatch& batch, Pointer PassImage::* pixels) {
  const PassImage& second = batch.images[batch.images.size() > 1 ? 1 : 0];
  return static_cast<unsigned>(second.*pixels - batch.images.front().*pixels);
}

}  // namespace

bool PassBatch::SharesTaps() const {
  return std::ranges::all_of(images, [&](const PassImage& image) {
    return image.kernel == &kernel() || *image.kernel == kernel();
  });
}

bool PassBatch::IsStack() const {
  const auto irregular = [&](const PassImage& one, const PassImage& next) {
    return next.width != one.width || next.height != one.height ||
           next.input - one.input != Step(*this, &PassImage::input) ||
           next.output - one.output != Step(*this, &PassImage::output) ||
           next.second_input - one.second_input != Step(*this, &PassImage::second_input);
  };
  return std::ranges::adjacent_find(images, irregular) == images.end();
}

Launch InOrder(std::vector<Launch> launches) {
  return [launches = std::move(launches)] {
    for (const Launch& launch : launches) launch();
  };
}

Launch ForEachKernel(const PassBatch& batch,
                     const std::function<Launch(const PassBatch&)>& prepare) {
  if (batch.SharesTaps()) return prepare(batch);
  std::vector<PassBatch> parts;
  std::unordered_map<const Kernel*, std::size_t> places;
  for (const PassImage& image : batch.images) {
    const auto [place, added] = places.emplace(image.kernel, parts.size());
    if (added) parts.push_back({batch.settings, batch.implementation});
    parts[place->second].images.push_back(image);
  }
  std::vector<Launch> launches(parts.size());
  std::ranges::transform(parts, launches.begin(), prepare);
  return InOrder(std::move(launches));
}

dim3 DeviceBatch::Grid() const {
  const int layers = DivideUp(tiles, kMaxGridY);
  return dim3(channels, DivideUp(tiles, layers), layers);
}

DeviceBatch UploadBatch(const PassBatch& batch, Extent tile, Workspace& workspace,
                        const TapsForm& form) {
  DeviceBatch device{batch.settings};
  const auto taps =
      form ? UploadTaps(batch, form, workspace) : std::vector<const float*>(batch.images.size());
  std::vector<DeviceImage> table;
  for (const PassImage& image : batch.images) {
    const int across = DivideUp(image.width, tile.width);
    table.push_back({image.input, image.output, image.second_input, taps[table.size()], image.width,
                     image.height, MakeDivisor(across), device.tiles});
    device.tiles += across * DivideUp(image.height, tile.height);
  }
  device.images = workspace.Upload(table);
  device.image_count = static_cast<int>(table.size());
  device.regular = batch.IsStack() && std::ranges::count(taps, taps.front()) == std::ssize(taps);
  device.first = table.front();
  device.tiles_in_image = MakeDivisor(device.tiles / device.image_count);
  device.input_step = Step(batch, &PassImage::input);
  device.output_step = Step(batch, &PassImage::output);
  device.second_input_step = Step(batch, &PassImage::second_input);
  while (device.search_stride * 32 < device.image_count) device.search_stride *= 32;
  if (const Kernel* kernel = batch.images.front().kernel) {
    device.kernel_width = kernel->width();
    device.kernel_height = kernel->height();
    device.anchor_x = kernel->anchor_x();
    device.anchor_y = kernel->anchor_y();
  }
  return device;
}

}  // namespace sluice::cuda
