#include "kernels/cpu/rows.h"

#include <algorithm>
#include <cstring>

#include "common/base/samples.h"
#include "kernels/cpu/border_runs.h"

namespace sluice::cpu {
namespace {

// `convert(samples, count, out)` takes samples that lie together in the image, and `constant(out)`
// writes one of the border's value. Each makes samples of `sample_bytes`.
template <class Convert, class Constant>
void Gather(const Source& image, Border border, int x, int y, int count, std::size_t sample_bytes,
            void* memory, const Convert& convert, const Constant& constant) {
  const Shape& shape = image.shape;
  image.checkpoint.Spend(Samples(count, shape));
  auto* const out = static_cast<std::byte*>(memory);
  const auto pixel = static_cast<std::ptrdiff_t>(Samples(1, shape) * sample_bytes);
  const auto fill = [&](int pixels, int at) {
    std::byte* const start = out + at * pixel;
    constant(start);
    CopyPixels(start, 0, start + sample_bytes, sample_bytes, Samples(pixels, shape) - 1,
               sample_bytes);
  };
  const int source_y = BorderIndex(y, shape.height, border);
  if (source_y == kOutside) return fill(count, 0);
  const auto read = [&](int first, int pixels, int at) {
    convert(image.At(first, source_y), Samples(pixels, shape), out + at * pixel);
  };
  const auto repeat = [&](const BorderRun& run, int at) {
    CopyPixels(out + run.first * pixel, run.step * pixel, out + at * pixel, pixel, run.count,
               pixel);
  };
  PadRow(x, count, shape.width, border, read, repeat, fill);
}

// The border's value, as a sample of the image.
std::array<std::byte, sizeof(float)> BorderSample(const Sampling& sampling, SampleType type) {
  std::array<std::byte, sizeof(float)> bytes{};
  WithSampleType(type, [&]<class T>(T) {
    const auto sample = static_cast<T>(sampling.border_value);
    std::memcpy(bytes.data(), &sample, sizeof(T));
  });
  return bytes;
}

// For a border whose value can go through `convert` as the image's samples do.
template <class Convert>
void GatherExactly(const Source& image, const Sampling& sampling, int x, int y, int count,
                   std::size_t sample_bytes, void* out, const Convert& convert) {
  Gather(image, sampling.border, x, y, count, sample_bytes, out, convert, [&](std::byte* first) {
    convert(BorderSample(sampling, image.shape.type).data(), 1, first);
  });
}

}  // namespace

Prefetch RowsAt(const Source& image, int x, int y, int rows) {
  const int top = std::max(y, image.held.y);
  const int bottom = std::min(y + rows, image.held.y + image.held.height);
  if (top >= bottom) return {};
  return {image.At(x, top), bottom - top, image.stride, SampleBytes(image.shape.type)};
}

bool LoadsExactly(const Sampling& sampling, SampleType type) {
  return !sampling.premultiply &&
         (sampling.border != Border::kConstant || Holds(type, sampling.border_value));
}

void LoadWords(const Source& image, const Sampling& sampling, int x, int y, int count,
               std::uint16_t* out) {
  GatherExactly(image, sampling, x, y, count, sizeof(*out), out,
                [](const std::byte* samples, std::size_t length, std::byte* words) {
                  ToWords(samples, length, reinterpret_cast<std::uint16_t*>(words));
                });
}

void LoadSamples(const Source& image, const Sampling& sampling, int x, int y, int count,
                 std::byte* out) {
  const std::size_t bytes = SampleBytes(image.shape.type);
  GatherExactly(image, sampling, x, y, count, bytes, out,
                [bytes](const std::byte* samples, std::size_t length, std::byte* copy) {
                  std::memcpy(copy, samples, length * bytes);
                });
}

bool LoadKeys(const Source& image, const Sampling& sampling, int x, int y, int count,
              std::byte* out) {
  const SampleType type = image.shape.type;
  bool has_nan = false;
  GatherExactly(image, sampling, x, y, count, SampleBytes(type), out,
                [&](const std::byte* samples, std::size_t length, std::byte* keys) {
                  has_nan |= ToKeys(samples, type, length, keys);
                });
  return has_nan;
}

void LoadRow(const Source& image, const Sampling& sampling, int x, int y, int count, float* out,
             float gain) {
  const Shape& shape = image.shape;
  const float first_gain = sampling.premultiply ? 1 : gain;
  const float constant = sampling.border_value * first_gain;
  Gather(
      image, sampling.border, x, y, count, sizeof(float), out,
      [&](const std::byte* samples, std::size_t length, std::byte* floats) {
        ToFloat(samples, shape.type, length, first_gain, reinterpret_cast<float*>(floats));
      },
      [&](std::byte* first) { std::memcpy(first, &constant, sizeof(float)); });
  if (!sampling.premultiply) return;
  const int alpha = shape.channels - 1;
  for (float* pixel = out; pixel < out + Samples(count, shape); pixel += shape.channels) {
    pixel[alpha] *= gain;
    for (int c = 0; c < alpha; ++c) pixel[c] *= pixel[alpha];
  }
}

void StoreRow(const float* samples, const Rect& tile, int row, const Target& image) {
  FromFloat(samples, Samples(tile.width, image.shape), image.shape.type,
            image.At(tile.x, tile.y + row));
}

void FinishRow(const Epilogue& epilogue, float* values, const float* input, const Rect& tile,
               int row, const Target& image) {
  const std::size_t count = Samples(tile.width, image.shape);
  if (epilogue != Epilogue{}) {  // Epilogue::Apply, in vectors.
    Combine(values, epilogue.gain, epilogue.input_gain != 0 ? input : nullptr, epilogue.input_gain,
            epilogue.offset, count);
  }
  if (const int kept = epilogue.kept_channel; kept != kNoChannel) {
    for (std::size_t i = kept; i < count; i += image.shape.channels) {
      values[i] = epilogue.Apply(values[i], input[i], kept);
    }
  }
  StoreRow(values, tile, row, image);
}

}  // namespace sluice::cpu
