#include "kernels/cuda/batch.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <utility>

#include "common/base/samples.h"
#include "kernels/cuda/pacer.h"
#include "sluice/status.h"

namespace sluice::cuda {
namespace {

constexpr int kMaxGridY = 65535;
// With room for the blocks that a grid has too many.
constexpr int kMostTiles = std::numeric_limits<int>::max() - 2 * kMaxGridY;
constexpr std::size_t kMostRawRowBytes = 1 << 30;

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

// From the first image to the second, modulo 4 GiB.
template <class Pointer>
unsigned Step(const PassBatch& batch, Pointer PassImage::* pixels) {
  const PassImage& second = batch.images[batch.images.size() > 1 ? 1 : 0];
  return static_cast<unsigned>(second.*pixels - batch.images.front().*pixels);
}

}  // namespace

Divisor MakeDivisor(int value) {
  const int shift = std::bit_width(static_cast<unsigned>(value - 1));
  const std::uint64_t excess = (std::uint64_t{1} << shift) - value;
  return {value, static_cast<unsigned>((excess << 32) / value + 1), shift};
}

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

bool PassBatch::AllowsRawRows() const {
  return Holds(settings.input_type, settings.outside_last_channel) &&
         std::ranges::all_of(images, [](const PassImage& image) {
           return image.inputs.input.row_bytes() < kMostRawRowBytes;
         });
}

PassBatch Joined(std::span<const PassBatch> passes) {
  PassBatch whole = passes.front();
  whole.settings.output_type = passes.back().settings.output_type;
  whole.settings.epilogue = {};
  for (std::size_t i = 0; i < whole.images.size(); ++i) {
    const PassImage& last = passes.back().images[i];
    whole.images[i].output = last.output;
    whole.images[i].width = last.width;
    whole.images[i].height = last.height;
  }
  return whole;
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
    if (added) parts.push_back({batch.settings, batch.implementation, batch.pass});
    parts[place->second].images.push_back(image);
  }
  std::vector<Launch> launches(parts.size());
  std::ranges::transform(parts, launches.begin(), prepare);
  return InOrder(std::move(launches));
}

dim3 DeviceBatch::Grid() const {
  const int tiles = end_tile - first_tile;
  const int layers = DivideUp(tiles, kMaxGridY);
  return dim3(end_channel - first_channel, DivideUp(tiles, layers), layers);
}

DeviceBatch UploadBatch(const PassBatch& batch, Extent tile, Workspace& workspace,
                        const TapsForm& form) {
  DeviceBatch device{batch.settings};
  device.end_channel = device.channels;
  device.tile_outputs = tile.width * tile.height;
  const auto taps =
      form ? UploadTaps(batch, form, workspace) : std::vector<const float*>(batch.images.size());
  std::vector<DeviceImage> table;
  for (const PassImage& image : batch.images) {
    const int across = DivideUp(image.width, tile.width);
    table.push_back({image.input, image.output, image.second_input, taps[table.size()], image.width,
                     image.height, MakeDivisor(across), device.end_tile});
    const std::int64_t tiles = std::int64_t{across} * DivideUp(image.height, tile.height);
    if (tiles > kMostTiles - device.end_tile) {
      throw Error(Reason::kTooLarge, "the image has too many pixels for this filter on a GPU");
    }
    device.end_tile += static_cast<int>(tiles);
  }
  device.images = workspace.Upload(table);
  device.image_count = static_cast<int>(table.size());
  device.regular = batch.IsStack() && std::ranges::count(taps, taps.front()) == std::ssize(taps);
  device.first = table.front();
  device.tiles_in_image = MakeDivisor(device.end_tile / device.image_count);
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

double LoadOf(const DeviceBatch& batch, double instructions, const DeviceAttributes& device) {
  const std::int64_t blocks =
      std::int64_t{batch.end_tile - batch.first_tile} * (batch.end_channel - batch.first_channel);
  return static_cast<double>(DivideUp(blocks, device.multiprocessors)) * batch.tile_outputs *
         instructions;
}

void ForEachPiece(const DeviceBatch& batch, double instructions, const DeviceAttributes& device,
                  const std::function<void(const DeviceBatch& piece)>& each) {
  const double rounds = std::max(1.0, PieceLoad(device) / (batch.tile_outputs * instructions));
  const std::int64_t blocks = static_cast<std::int64_t>(rounds) * device.multiprocessors;
  const std::int64_t tiles = std::max<std::int64_t>(1, blocks / batch.end_channel);
  const auto end_of = [](int first, std::int64_t count, int end) {
    return static_cast<int>(std::min<std::int64_t>(first + count, end));
  };
  for (DeviceBatch piece = batch; piece.first_tile < batch.end_tile;
       piece.first_tile = piece.end_tile) {
    piece.end_tile = end_of(piece.first_tile, tiles, batch.end_tile);
    for (piece.first_channel = 0; piece.first_channel < batch.end_channel;
         piece.first_channel = piece.end_channel) {
      piece.end_channel = end_of(piece.first_channel, blocks, batch.end_channel);
      each(piece);
    }
  }
}

Launch InPieces(const DeviceBatch& batch, double instructions, const Workspace& workspace,
                std::function<void(const DeviceBatch& piece)> queue) {
  return [batch, instructions, &workspace, queue = std::move(queue)] {
    ForEachPiece(batch, instructions, workspace.device(), [&](const DeviceBatch& piece) {
      workspace.pacer().Admit(LoadOf(piece, instructions, workspace.device()));
      queue(piece);
      Check(cudaGetLastError(), "launching a kernel");
    });
  };
}

}  // namespace sluice::cuda
