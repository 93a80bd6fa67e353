// Every PixelOperation, with the tones before and after it in the same launch; and tones alone.

#include <tuple>
#include <variant>

#include "common/plan/plan.h"
#include "kernels/cuda/device/rows.cuh"
#include "kernels/cuda/point/forms.h"
#include "kernels/cuda/point/tone_list.h"
#include "kernels/cuda/runtime/resident.h"

namespace sluice::cuda {
namespace {

constexpr double kForToneOrChannel = 100;  // Instructions.

// A thread has one column of samples, and loads all its rows before it works on any.
__global__ void TonesKernel(const __grid_constant__ DeviceBatch batch,
                            const __grid_constant__ ToneList tones) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kRowTile);
  const int x = tile.x + static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
  if (x >= tile.width) return;
  const auto index = [&](int row) {
    return std::size_t{1} * min(tile.y + row, tile.bottom - 1) * tile.width + x;
  };
  float values[kRowTile.height];
  WithType(batch.input_type, [&](auto sample) {
    for (int row = 0; row < kRowTile.height; ++row)
      values[row] = Read<decltype(sample)>(tile.input, index(row));
  });
  tones.Apply(x % tones.channels, values, kRowTile.height);
  WithType(batch.output_type, [&](auto sample) {
    using T = decltype(sample);
    for (int row = 0; row < kRowTile.height; ++row)
      reinterpret_cast<T*>(tile.output)[index(row)] = Narrow<T>(values[row]);
  });
}

// The same for u8, from a table. The image is one row of words, of which a thread has a few.
constexpr int kWordsOfThread = 8;
constexpr int kInWord = 4;
constexpr Extent kWordTile{kRowTile.width * kWordsOfThread * kInWord, 1};

template <class T>
__global__ void ByteTonesKernel(const __grid_constant__ DeviceBatch batch,
                                const float* __restrict__ levels, const int channels) {
  struct alignas(kInWord * sizeof(T)) Word {
    T samples[kInWord];
  };
  __shared__ T table[kMostTabledChannels * kByteLevels];
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kWordTile);
  const int thread = static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
  unsigned words[kWordsOfThread];
  const auto first_of = [&](int i) { return tile.x + kInWord * (i * kRowTile.width + thread); };
  for (int i = 0; i < kWordsOfThread; ++i) {
    if (first_of(i) + kInWord <= tile.width)
      words[i] = __ldg(reinterpret_cast<const unsigned*>(tile.input + first_of(i)));
  }
  for (int i = thread; i < channels * kByteLevels; i += kRowTile.width)
    table[i] = Narrow<T>(levels[i]);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kWordsOfThread; ++i) {
    const int first = first_of(i);
    T* const to = reinterpret_cast<T*>(tile.output);
    if (first + kInWord > tile.width) {
      for (int at = first; at < tile.width; ++at)
        to[at] = table[at % channels * kByteLevels + static_cast<int>(tile.input[at])];
      break;
    }
    Word word;
    int channel = channels == 3 ? first % 3 : 0;
    for (int j = 0; j < kInWord; ++j, channel = channel + 1 < channels ? channel + 1 : 0) {
      word.samples[j] = table[channel * kByteLevels + (words[i] >> 8 * j & 0xff)];
    }
    *reinterpret_cast<Word*>(to + first) = word;
  }
}

// Null for other inputs and outputs, and for an image whose samples an int cannot count.
Launch PrepareByteTones(std::span<const PassBatch> passes, Workspace& workspace) {
  PassBatch batch = Joined(passes);
  const auto [channels, input, output] =
      std::tuple(batch.settings.channels, batch.settings.input_type, batch.settings.output_type);
  if (input != SampleType::kU8 || channels > kMostTabledChannels ||
      (output != input && output != SampleType::kF32))
    return nullptr;
  for (PassImage& image : batch.images) {
    if (image.inputs.input.samples() > 1 << 30) return nullptr;
    image.width = static_cast<int>(image.inputs.input.samples());
    image.height = 1;
  }
  return Bind(output == input ? ByteTonesKernel<std::uint8_t> : ByteTonesKernel<float>,
              dim3(kWarp, kRowWarps), workspace,
              UploadBatch(AsColumns(std::move(batch), 1), kWordTile, workspace),
              UploadByteTable(passes, workspace), channels);
}

struct PixelLayout {
  int input;  // Channels.
  int second_input;
  int output;
  ToneList before;
  ToneList after;
};

// Out of line, as an operation may read and write in many places.
__device__ __noinline__ float Toned(const ToneList& tones, int channel, float value) {
  tones.Apply(channel, &value, 1);
  return value;
}

template <bool kTones>
struct DevicePixel {
  [[nodiscard]] __device__ float In(int channel) const {
    const float value = Read(tile.input, batch.input_type, index * layout.input + channel);
    return kTones && layout.before.passes > 0 ? Toned(layout.before, channel, value) : value;
  }
  [[nodiscard]] __device__ float Second(int channel) const {
    return Read(tile.second_input, batch.second_input_type, index * layout.second_input + channel);
  }
  [[nodiscard]] __device__ float Table(std::size_t place) const {
    return Read<float>(tile.second_input, place);
  }
  __device__ void Out(int channel, float value) const {
    if (kTones && layout.after.passes > 0) value = Toned(layout.after, channel, value);
    Write(tile.output, batch.output_type, index * layout.output + channel, value);
  }

  int x;
  int y;
  int width;
  int height;
  int channels;
  std::size_t index;
  const DeviceBatch& batch;
  const Tile& tile;
  const PixelLayout& layout;
};

template <class Writer, bool kTones>
__global__ void PixelKernel(const __grid_constant__ DeviceBatch batch,
                            const __grid_constant__ PixelLayout layout,
                            const __grid_constant__ Writer writer) {
  if (!HasTile(batch)) return;
  const Tile tile = FindTile(batch, kRowTile);
  const int x = tile.x + static_cast<int>(threadIdx.y * kWarp + threadIdx.x);
#pragma unroll 1
  for (int y = tile.y; y < tile.bottom && x < tile.width; ++y) {
    const std::size_t index = std::size_t{1} * y * tile.width + x;
    writer.Write(DevicePixel<kTones>{x, y, tile.width, tile.height, layout.input, index, batch,
                                     tile, layout});
  }
}

bool IsPixelPass(const PassBatch& batch) {
  return std::visit([]<class Kind>(const Kind& /*kind*/) { return PixelOperation<Kind>; },
                    batch.pass->operation);
}

}  // namespace

std::size_t CountPoints(std::span<const PassBatch> passes) {
  const std::size_t before = CountTones(passes);
  // A launch has the second input of its first pass alone.
  if (before == passes.size() || !IsPixelPass(passes[before]) ||
      (before > 0 && passes[before].pass->PixelInputs().size() > 1)) {
    return HasTones(passes.first(before)) ? before : 0;
  }
  return before + 1 + CountTones(passes.subspan(before + 1));
}

Launch PreparePoints(std::span<const PassBatch> passes, Workspace& workspace) {
  const std::size_t before = CountTones(passes);
  const auto bind = [&](auto* kernel, int columns, int channels, const auto&... arguments) {
    const Block block{
        dim3(kWarp, kRowWarps), 0,
        kLightOutput + kForToneOrChannel * channels * static_cast<double>(passes.size())};
    return Bind(kernel, block, workspace,
                UploadBatch(AsColumns(Joined(passes), columns), kRowTile, workspace), arguments...);
  };
  const int channels = passes.front().settings.channels;
  if (before == passes.size()) {
    const Launch by_table = PrepareByteTones(passes, workspace);
    return by_table ? by_table : bind(TonesKernel, channels, 1, UploadTones(passes, workspace));
  }
  const PassBatch& middle = passes[before];
  const PixelLayout layout{channels, middle.images.front().inputs.second_input.channels,
                           middle.pass->output_channels.count,
                           UploadTones(passes.first(before), workspace),
                           UploadTones(passes.subspan(before + 1), workspace)};
  const auto prepare = [&]<class Kind>(const Kind& operation) -> Launch {
    if constexpr (PixelOperation<Kind>) {
      auto writer = PixelWriterOf(
          operation, [&](const SharedTable& table) { return Resident(table, workspace); });
      using Writer = decltype(writer);
      return bind(passes.size() > 1 ? PixelKernel<Writer, true> : PixelKernel<Writer, false>, 1,
                  std::max(layout.input, layout.output), layout, writer);
    }
    return nullptr;
  };
  return std::visit(prepare, middle.pass->operation);
}

}  // namespace sluice::cuda
